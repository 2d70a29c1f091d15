"""The History tab: lists a value's history, and opens the diff of the selected entry."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from explorer.common.text import format_count, format_single_line
from explorer.domain.nodes import Node
from explorer.domain.stored_json import split_member_path
from explorer.domain.tree import Tree
from explorer.domain.value_history import CHANGE_EVENTS, Event, HistoryEntry, Location, TracedValue
from explorer.payloads.sides import SideName
from explorer.payloads.values import format_pointer, parse_pointer
from explorer.presentation.history_output import format_history_note, format_traced_value
from explorer.presentation.node_titles import format_node_name, format_qualified_name
from explorer.services.session import Session
from explorer.services.tracing import trace_value
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_shortcut
from explorer.ui.diff.spans import TextSpan
from explorer.ui.side_panel import SidePanel
from explorer.ui.tracing.results_tab import ResultCell, ResultsTab
from explorer.ui.widgets.controls import create_tool_button
from explorer.ui.widgets.virtual_table import TableColumnSpec
from explorer.ui.workspace import Workspace

_MAX_BEFORE_LENGTH = 44  # keeps the after value visible
_ICON_AND_COLOR_BY_EVENT = {
    Event.SET: ("plus", "good"),
    Event.CHANGED: ("file-diff", "warning"),
    Event.REMOVED: ("circle-minus", "bad"),
    Event.VANISHED: ("triangle-alert", "bad"),
    Event.APPEARED: ("plus", "warning"),
    Event.REPLACED: ("triangle-alert", "warning"),
    Event.GAP: ("circle-dashed", "muted"),
    Event.RECEIVED: ("arrow-right", "muted"),
}


class HistoryTab(ResultsTab[HistoryEntry]):
    column_specs = (
        TableColumnSpec("What", 14),
        TableColumnSpec("Node", 28),
        TableColumnSpec("In", 20),
        TableColumnSpec("Value"),
    )

    def __init__(self, workspace: Workspace, side_panel: SidePanel) -> None:
        super().__init__(workspace, "History", "A path, such as /order/total", "history")
        self._side_panel = side_panel
        self._pointer = ""
        self._tree: Tree | None = None
        self._entries: list[HistoryEntry] = []
        self._event_counts: Counter[Event] = Counter()
        self._changed_node_ids: set[str] = set()
        self.hide_gaps_button = create_tool_button(
            "eye-off", "Hide the nodes that did not record it", self._apply_filter, text="Hide gaps"
        )
        self.add_toggle_button(self.hide_gaps_button, at_end=True)
        self.hide_gaps_button.hide()
        hint = "Type a path and press Enter, or right-click a value in a diff."
        self.placeholder.show_message("history", "Follow a value through the run", hint)

    def trace_pointer(self, pointer: str) -> None:
        self.query_input.setText(pointer)
        self.run_query()

    def create_job(self, session: Session, tree: Tree) -> Callable[[], Iterable[HistoryEntry]]:
        self._tree = tree
        self._pointer = pointer = _normalize_pointer(self.query_input.text())
        self.query_input.setText(pointer)
        parse_pointer(pointer)
        return lambda: trace_value(session, tree, tree.root, pointer)

    def build_cells(self, item: HistoryEntry) -> Sequence[ResultCell]:
        assert self._tree
        icon, color_role = _ICON_AND_COLOR_BY_EVENT[item.event]
        value = [
            _build_value_span(item.before, _MAX_BEFORE_LENGTH),
            TextSpan(" → ", "muted"),
            _build_value_span(item.after),
        ]
        if item.event is Event.RECEIVED:
            value = value[-1:]
        note = format_history_note(item, partial(format_qualified_name, self._tree))
        name_color = "muted" if item.event is Event.GAP else "text"
        return (
            ResultCell([TextSpan(item.event.capitalize(), color_role)], icon),
            ResultCell(
                [
                    TextSpan(self._format_indent(item.node), "muted"),
                    TextSpan(format_node_name(self._tree, item.node), name_color),
                ]
            ),
            ResultCell([TextSpan(self._tree.get_nearest_root(item.node).name, "muted")]),
            ResultCell([*value, TextSpan(note and f"  {note}", "muted")], is_monospace=True),
        )

    def add_results(self, items: list[HistoryEntry]) -> None:
        self._entries += items
        self._changed_node_ids.update(
            entry.node.id for entry in items if entry.event in CHANGE_EVENTS
        )
        self._event_counts.update(entry.event for entry in items)
        self.table.append_items(self._filter_entries(items))
        self.hide_gaps_button.setVisible(self._event_counts[Event.GAP] > 0)

    def clear_results(self) -> None:
        self._entries, self._event_counts, self._changed_node_ids = [], Counter(), set()
        self.hide_gaps_button.hide()

    def format_summary(self) -> str:
        counts = self._event_counts
        change_count = sum(counts[event] for event in CHANGE_EVENTS)
        parts = [format_count(change_count, "change")]
        if counts[Event.VANISHED]:
            parts.append(f"vanished {format_count(counts[Event.VANISHED], 'time')} between nodes")
        if between_count := counts[Event.APPEARED] + counts[Event.REPLACED]:
            parts.append(f"{format_count(between_count, 'change')} between nodes")
        if counts[Event.GAP]:
            parts.append(f"{format_count(counts[Event.GAP], 'gap')} where it is unknown")
        return " · ".join(parts)

    def get_empty_message(self) -> tuple[str, str]:
        if self._entries:
            return "Only gaps", "The value is in none of the payloads that were recorded whole."
        return (
            "Never seen",
            "No run, step or task has this path. "
            f"Search ({format_shortcut(CommandId.SEARCH_RUN)}) finds a key anywhere.",
        )

    def select_result(self, item: HistoryEntry, *, is_activated: bool) -> None:
        is_in_after = item.after.text and item.location is not Location.START
        side = SideName.AFTER if is_in_after else SideName.BEFORE
        self._side_panel.reveal_in_diff(item.node, self._pointer, side)
        if is_activated:
            self._side_panel.diff_pane.setFocus()

    def _format_indent(self, node: Node) -> str:
        """Indents `node` once per ancestor with a change, since ancestors repeat its change."""
        assert self._tree
        _, *ancestors = self._tree.iterate_to_root(node)
        depth = min(sum(ancestor.id in self._changed_node_ids for ancestor in ancestors), 4)
        return "   " * (depth - 1) + "↳ " * bool(depth)

    def _apply_filter(self) -> None:
        self.show_items(self._filter_entries(self._entries))

    def _filter_entries(self, entries: list[HistoryEntry]) -> list[HistoryEntry]:
        hidden_event = Event.GAP if self.hide_gaps_button.isChecked() else None
        return [entry for entry in entries if entry.event is not hidden_event]


def _normalize_pointer(text: str) -> str:
    """Converts `text` to a JSON Pointer. Also accepts a path such as `order.items[0]`."""
    return text if text.startswith("/") else format_pointer(split_member_path(text.strip()))


def _build_value_span(value: TracedValue, max_length: int = 300) -> TextSpan:
    return TextSpan(
        format_single_line(format_traced_value(value), max_length),
        "text" if value.text else "muted",
    )
