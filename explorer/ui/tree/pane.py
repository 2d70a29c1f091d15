"""The run tree with its filter, synchronized with the workspace's selection."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QTimer
from PySide6.QtWidgets import QAbstractItemView, QWidget

from explorer.common.text import format_count
from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.presentation.tree_filter import (
    FilteredTree,
    count_unloaded_summaries,
    filter_tree,
    find_matching_nodes,
)
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_command_tooltip
from explorer.ui.jobs import JobRunner
from explorer.ui.tree.model import RunTreeModel, get_node_at_index
from explorer.ui.tree.view import RunTreeView
from explorer.ui.widgets.controls import (
    create_hbox,
    create_push_button,
    create_search_input,
    create_tool_button,
    create_vbox,
)
from explorer.ui.widgets.item_views import preserve_scroll_position
from explorer.ui.widgets.status_widgets import Notice
from explorer.ui.workspace import Workspace


class _NodeFilter(NamedTuple):
    title: str
    predicate: Callable[[Node], bool]


class RunTreePane(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._filter_runner = JobRunner(self)
        self._node_filter: _NodeFilter | None = None
        self._is_updating_model = False
        self._is_filter_pending = False  # a new filter's matches are not yet expanded
        self.model = RunTreeModel(self)
        self.view = RunTreeView(self.model)
        self.notice = Notice()
        self.search_run_button = create_push_button(
            "Search the run",
            lambda: workspace.search_requested.emit(self.filter_input.text().strip()),
        )
        self.notice.add_control(self.search_run_button)
        self.filter_input = create_search_input("Filter the tree", "funnel")
        self.filter_input.setMaximumWidth(190)
        self.failure_buttons = [
            create_tool_button(
                "chevron-up",
                format_command_tooltip(CommandId.GO_TO_PREVIOUS_FAILURE),
                lambda: self.select_adjacent_failure(-1),
            ),
            create_tool_button(
                "chevron-down",
                format_command_tooltip(CommandId.GO_TO_NEXT_FAILURE),
                lambda: self.select_adjacent_failure(1),
            ),
        ]
        self.tool_bar = QWidget()  # shown beside the views' tabs
        self.tool_bar.setLayout(
            create_hbox(self.filter_input, *self.failure_buttons, margins=(0, 0, 6, 3), spacing=2)
        )
        self.setLayout(create_vbox(self.view, self.notice))
        self.setFocusProxy(self.view)

        self._debounce_timer = QTimer(self, singleShot=True, interval=120)
        self._debounce_timer.timeout.connect(self._apply_filters)
        self.filter_input.textEdited.connect(lambda: self._debounce_timer.start())
        self.filter_input.returnPressed.connect(self.view.setFocus)
        self.view.selectionModel().currentChanged.connect(self._select_current_node)
        self.view.node_activated.connect(workspace.log_requested)
        workspace.tree_opened.connect(self.clear_filters)
        workspace.tree_refreshed.connect(self._refresh_tree)
        workspace.tree_polled.connect(self.view.refresh_visible_rows)
        workspace.node_changed.connect(self._follow_selection)

    def select_adjacent_failure(self, direction: int) -> None:
        """Selects the next failed node if `direction` is 1, or the previous if -1, cyclically."""
        tree, node = self._workspace.tree, self._workspace.selected_node
        if not tree or not node:
            return
        if not tree.failed_nodes:
            self._workspace.status_message_posted.emit("Nothing in this run failed.")
            return
        bisect = bisect_right if direction > 0 else bisect_left
        insertion_index = bisect(tree.failed_nodes, tree.get_index(node), key=tree.get_index)
        failure_index = (insertion_index - (direction < 0)) % len(tree.failed_nodes)
        self._workspace.select_node(tree.failed_nodes[failure_index])
        self._workspace.status_message_posted.emit(
            f"Failed node {failure_index + 1:,} of {len(tree.failed_nodes):,}"
        )

    @property
    def has_node_filter(self) -> bool:
        return self._node_filter is not None

    def set_filter_text(self, text: str) -> None:
        self.filter_input.setText(text)
        self._apply_filters()

    def set_node_filter(self, title: str, predicate: Callable[[Node], bool]) -> None:
        """Shows only the nodes that satisfy `predicate`, and their ancestors, under `title`."""
        self._node_filter = _NodeFilter(title, predicate)
        self._apply_filters()

    def clear_filters(self) -> None:
        self._node_filter = None
        self.filter_input.clear()
        self._apply_filters()

    def _apply_filters(self, *, in_place: bool = False) -> None:
        self._debounce_timer.stop()
        self._is_filter_pending = not in_place
        tree, text, node_filter = self._workspace.tree, self.filter_input.text(), self._node_filter
        if not tree or not (text.strip() or node_filter):
            self._filter_runner.cancel_job()
            self._display_tree(tree, None, 0, in_place=in_place)
            return

        titles = dict(self.model.loaded_titles)

        def compute_filtered_tree() -> tuple[FilteredTree, int]:
            nodes = find_matching_nodes(tree, text, titles)
            return (
                filter_tree(tree, filter(node_filter.predicate, nodes) if node_filter else nodes),
                count_unloaded_summaries(tree, titles) if text.strip() else 0,
            )

        self._filter_runner.run_job(
            compute_filtered_tree,
            lambda result: self._display_tree(tree, *result, in_place=in_place),
            self._show_filter_error,
        )

    def _refresh_tree(self) -> None:
        self._apply_filters(
            in_place=not (self._debounce_timer.isActive() or self._is_filter_pending)
        )

    def _display_tree(
        self,
        tree: Tree | None,
        filtered_tree: FilteredTree | None,
        unloaded_summary_count: int,
        *,
        in_place: bool,
    ) -> None:
        self._is_updating_model, self._is_filter_pending = True, False
        if tree and in_place:
            with preserve_scroll_position(self.view):
                self.model.update_tree(tree, filtered_tree)
        else:
            self.model.show_tree(tree, filtered_tree)
            if self.model.item_cache and filtered_tree:
                self.view.expand_rows(
                    self.model.item_cache.root, max_children=len(filtered_tree.children)
                )
            elif self.model.item_cache:
                self.view.expand_rows(self.model.item_cache.root, max_children=12, max_rows=40)
            self._sync_current_index(centered=True)
        self._is_updating_model = False
        for button in self.failure_buttons:
            button.setEnabled(bool(tree and tree.failed_nodes))
        if tree and filtered_tree:
            title = self._node_filter.title if self._node_filter else "Filtered"
            total = format_count(len(tree.nodes), "node")
            message = f"{title}: {filtered_tree.match_count:,} of {total}"
            if unloaded_summary_count:
                summaries = format_count(
                    unloaded_summary_count, "unloaded summary", "unloaded summaries"
                )
                message += f". Not searched: {summaries}."
            self.search_run_button.setVisible(bool(unloaded_summary_count))
            self.notice.show_message("funnel", "", message, ("Show all", self.clear_filters))
        else:
            self.notice.hide()

    def _show_filter_error(self, error: Exception) -> None:
        self.search_run_button.hide()
        self.notice.show_error("", error, self.clear_filters, "Show all")

    def _select_current_node(self, index: QModelIndex) -> None:
        if not self._is_updating_model and (node := get_node_at_index(index)):
            self._workspace.select_node(node)
            # While a refreshed tree is being filtered, `node` may no longer exist in it.
            self._sync_current_index()

    def _follow_selection(self) -> None:
        if self._workspace.selected_node and not self._sync_current_index():
            self.clear_filters()  # another pane selected a node that the filter hides

    def _sync_current_index(self, *, centered: bool = False) -> bool:
        """Makes the selected node's row current. Returns False if the model has no such row."""
        node, current_node = (
            self._workspace.selected_node,
            get_node_at_index(self.view.currentIndex()),
        )
        index = self.model.find_node_index(node.id) if node else QModelIndex()
        if node and index.isValid() and not (current_node and current_node.id == node.id):
            is_visible = self.view.visualRect(index).intersects(self.view.viewport().rect())
            self.view.setCurrentIndex(index)
            if centered or not is_visible:
                self.view.scrollTo(index, QAbstractItemView.ScrollHint.PositionAtCenter)
        return index.isValid()
