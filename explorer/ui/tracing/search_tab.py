"""The Search tab: lists the matches in the open run, and navigates to the selected one."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu

from explorer.common.text import format_count
from explorer.domain.nodes import LogKind, NodeKind
from explorer.domain.search import MAX_HITS, SearchMatch, SearchQuery, SearchResult, UnsearchedItem
from explorer.domain.tree import Tree
from explorer.presentation import search_output
from explorer.presentation.node_titles import format_qualified_name
from explorer.services.search import search_run
from explorer.services.session import Session
from explorer.ui import node_styles
from explorer.ui.bottom_panel import BottomPanel
from explorer.ui.diff.spans import TextSpan
from explorer.ui.logs.tab import LogTab
from explorer.ui.side_panel import SidePanel
from explorer.ui.tracing.results_tab import ResultCell, ResultsTab
from explorer.ui.widgets.controls import copy_to_clipboard, create_tool_button
from explorer.ui.widgets.virtual_table import TableColumnSpec
from explorer.ui.workspace import Workspace

_SEARCH_SCOPE_HINT = "Names, errors, payloads, messages, parameters and all other stored text."


class SearchTab(ResultsTab[SearchResult]):
    column_specs = (
        TableColumnSpec("Node", 28),
        TableColumnSpec("Where", 34),
        TableColumnSpec("Text"),
    )
    _tree: Tree  # of the latest query
    _has_more: bool  # whether some text had more matches than are listed

    def __init__(
        self, workspace: Workspace, side_panel: SidePanel, bottom_panel: BottomPanel
    ) -> None:
        super().__init__(workspace, "Matches", "Text to find in this run", "text-search")
        self._side_panel, self._bottom_panel = side_panel, bottom_panel
        self.regex_button = create_tool_button("regex", "Regular expression", self._rerun_query)
        self.show_unsearched_button = create_tool_button(
            "eye-off", "List what was not searched", self._apply_filter, text="-"
        )
        self.add_toggle_button(self.regex_button, at_end=False)
        self.add_toggle_button(self.show_unsearched_button, at_end=True)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._show_context_menu)
        self.clear_results()
        self.placeholder.show_message(
            "text-search", "Type some text and press Enter", _SEARCH_SCOPE_HINT
        )

    def create_job(self, session: Session, tree: Tree) -> Callable[[], Iterable[SearchResult]]:
        self._tree = tree
        query = SearchQuery(self.query_input.text(), self.regex_button.isChecked())
        query.compile_pattern()
        return lambda: search_run(session, tree, tree.root, query)

    def build_cells(self, item: SearchResult) -> Sequence[ResultCell]:
        name = format_qualified_name(self._tree, item.node)
        node = ResultCell(
            [TextSpan("", "muted"), TextSpan(name)], node_styles.get_type_icon(item.node)
        )
        if isinstance(item, UnsearchedItem):
            return (
                node,
                ResultCell(
                    [TextSpan(search_output.format_unsearched_subject(item), "warning")], "eye-off"
                ),
                ResultCell([TextSpan(search_output.format_unsearched_reason(item))]),
            )
        hit = item.hit
        truncation_note = f" (only the first {MAX_HITS} here)" * item.has_more
        location_spans = [
            TextSpan(search_output.format_match_location(item.location)),
            TextSpan(truncation_note, "warning"),
            TextSpan(f"  {hit.pointer}", "muted"),
        ]
        text = [
            TextSpan(hit.prefix),
            TextSpan(hit.text, background_role="warning"),
            TextSpan(hit.suffix),
        ]
        return node, ResultCell(location_spans), ResultCell(text, is_monospace=True)

    def add_results(self, items: list[SearchResult]) -> None:
        matches: list[SearchResult] = [item for item in items if isinstance(item, SearchMatch)]
        unsearched: list[SearchResult] = [
            item for item in items if isinstance(item, UnsearchedItem)
        ]
        self._matches += matches
        self._unsearched += unsearched
        self._matched_node_ids.update(match.node.id for match in matches)
        self._has_more = self._has_more or any(
            isinstance(item, SearchMatch) and item.has_more for item in items
        )
        self.table.append_items(unsearched if self.show_unsearched_button.isChecked() else matches)
        self.show_unsearched_button.setText(f"{len(self._unsearched):,} not searched")
        self.show_unsearched_button.setVisible(bool(self._unsearched))

    def clear_results(self) -> None:
        self._matches: list[SearchResult] = []
        self._unsearched: list[SearchResult] = []
        self._matched_node_ids: set[str] = set()
        self._has_more = False
        self.show_unsearched_button.setChecked(False)
        self.show_unsearched_button.hide()

    def format_summary(self) -> str:
        matches = "More than " * self._has_more + format_count(
            len(self._matches), "match", "matches"
        )
        return (
            f"{matches} in {format_count(len(self._matched_node_ids), 'node')}"
            if self._matches
            else matches
        )

    def get_empty_message(self) -> tuple[str, str]:
        return "No matches" + " in what could be searched" * bool(
            self._unsearched
        ), _SEARCH_SCOPE_HINT

    def select_result(self, item: SearchResult, *, is_activated: bool) -> None:
        if isinstance(item, SearchMatch) and item.location.side:
            self._side_panel.reveal_in_diff(
                item.node, item.hit.pointer, item.location.side, item.hit.text
            )
            if is_activated:
                self._side_panel.diff_pane.setFocus()
            return
        self.workspace.navigate_to_node(item.node.id)
        if isinstance(item, SearchMatch) and item.location.column:
            if is_activated:  # the log covers this tab, so selection alone does not open it
                self._open_log_tab(item).show_match(
                    item.location.column, item.hit, item.occurrence_index
                )
            else:
                self.workspace.status_message_posted.emit(
                    "Enter or a double-click opens the log at this match."
                )

    def _open_log_tab(self, match: SearchMatch) -> LogTab:
        node, row_id = match.node, match.location.row_id
        is_in_node_log = match.location.related_table or row_id == (node.log_id or node.id)
        if is_in_node_log or node.kind is NodeKind.RUN:
            return self._bottom_panel.open_log(node)
        if row_id == node.id:
            description, node = (
                "This is the node's own record.",
                replace(node, log_kind=None, log_id=None),
            )
        else:
            description = (
                "This is another call made for the node: a child call, or another attempt."
            )
            kind = LogKind.ACTION if node.log_kind is LogKind.ACTION else LogKind.PROMPT
            node = replace(node, log_kind=kind, log_id=row_id)
        return self._bottom_panel.open_tab(
            (node.id, row_id),
            format_qualified_name(self._tree, node),
            "file-text",
            lambda: LogTab(self.workspace, node, description),
        )

    def _show_context_menu(self, point: QPoint) -> None:
        row = self.table.currentIndex().row()
        match = self.table.items[row] if row >= 0 else None
        if isinstance(match, SearchMatch) and match.location.side:
            menu, pointer = QMenu(self), match.hit.pointer
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Copy path", partial(copy_to_clipboard, pointer))
            menu.addAction(
                "History of this value",
                partial(self._side_panel.diff_pane.history_requested.emit, pointer),
            )
            menu.popup(self.table.viewport().mapToGlobal(point))

    def _rerun_query(self) -> None:
        if self.query_input.text():
            self.run_query()

    def _apply_filter(self) -> None:
        self.show_items(
            [*(self._unsearched if self.show_unsearched_button.isChecked() else self._matches)]
        )
