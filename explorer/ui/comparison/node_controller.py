"""Compares the selected node with a pinned node, or an iteration with the previous one."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QLabel, QWidget

from explorer.common.text import format_single_line
from explorer.domain.iteration_numbers import (
    get_iteration_number,
    get_parent_loop,
    get_previous_iteration,
)
from explorer.presentation import formatting
from explorer.presentation.node_titles import format_qualified_name
from explorer.ui import theme
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_shortcut
from explorer.ui.comparison.diff_presenter import (
    ComparisonDiffPresenter,
    NodeComparison,
    PayloadSideToggle,
)
from explorer.ui.side_panel import SidePanel
from explorer.ui.widgets.controls import create_hbox, create_tool_button
from explorer.ui.widgets.labels import ElidedLabel
from explorer.ui.workspace import NodeContext, Workspace

_PIN_SIDE_LABELS = ("pinned", "selected")


class PinnedNodeBar(QWidget):
    def __init__(self, on_unpin: Callable[[], object]) -> None:
        super().__init__()
        icon_label, self.label = QLabel(), ElidedLabel()
        theme.set_icon(icon_label, "pin", "accent")
        self.side_toggle = PayloadSideToggle("with the pinned node")
        self.unpin_button = create_tool_button("x", "Unpin", on_unpin)
        self.setLayout(
            create_hbox(
                icon_label,
                self.label,
                None,
                self.side_toggle,
                self.unpin_button,
                margins=(10, 4, 6, 0),
            )
        )


class NodeComparisonController(QObject):
    pin_changed = Signal(object)  # the ID of the pinned node, or None

    def __init__(
        self, workspace: Workspace, side_panel: SidePanel, diff_presenter: ComparisonDiffPresenter
    ) -> None:
        super().__init__(workspace)
        self._workspace, self._side_panel = workspace, side_panel
        self._diff_presenter = diff_presenter
        self.pinned_node: NodeContext | None = None
        self.pinned_node_bar: PinnedNodeBar | None = None
        workspace.database_changed.connect(self.unpin_node)  # the pinned node's session closes next
        for signal in (workspace.tree_opened, workspace.tree_refreshed):
            signal.connect(self._refresh_pinned_node)
        for signal in (
            workspace.node_changed,
            workspace.time_zone_changed,
            diff_presenter.comparison_changed,
        ):
            signal.connect(self._update_pinned_node_bar)

    def toggle_pin(self) -> None:
        if self._is_pin_selected():
            self.unpin_node()
        elif selected := self._workspace.selection:
            self.unpin_node()
            self.pinned_node = selected
            self.pin_changed.emit(selected.node.id)
            if not self.pinned_node_bar:
                self.pinned_node_bar = PinnedNodeBar(self.unpin_node)
                self._side_panel.extra_bars_layout.addWidget(self.pinned_node_bar)
                self.pinned_node_bar.side_toggle.side_selected.connect(
                    self.compare_with_pinned_node
                )
            self._update_pinned_node_bar()
            self._workspace.status_message_posted.emit(
                "Pinned. Select another node, in this run or another, and choose Inputs or Outputs."
            )

    def unpin_node(self) -> None:
        if self._is_pin_compared():
            self._side_panel.show_selection()
        self.pinned_node = None
        self.pin_changed.emit(None)
        self._update_pinned_node_bar()

    def compare_with_pinned_node(self, use_inputs: bool | None = None) -> None:
        """Diffs the pinned and selected nodes. A `use_inputs` of None keeps the current side."""
        pinned, selected = self.pinned_node, self._workspace.selection
        if not pinned or not selected:
            shortcut = format_shortcut(CommandId.TOGGLE_PIN)
            self._workspace.status_message_posted.emit(
                f"Pin a node first ({shortcut}), then select another."
            )
        elif self._is_pin_selected():
            self._workspace.status_message_posted.emit("This is the pinned node. Select another.")
        else:
            description = f"Against the pinned {self._format_node_label(pinned)}"
            self._diff_presenter.show_comparison(
                NodeComparison(pinned, selected, _PIN_SIDE_LABELS, description),
                use_inputs,
                show_side_toggle=False,
            )

    def compare_with_previous_iteration(self) -> None:
        selected = self._workspace.selection
        if not selected:
            return
        _, tree, node = selected
        if not (loop := get_parent_loop(tree, node)):
            self._workspace.status_message_posted.emit("Select an iteration of a loop first.")
        elif not (previous := get_previous_iteration(tree, loop, node)):
            self._workspace.status_message_posted.emit("This is the loop's first iteration.")
        else:
            left_label, right_label = (
                f"iteration {get_iteration_number(tree, loop, iteration) or 'without a number'}"
                for iteration in (previous, node)
            )
            left = selected._replace(node=previous)
            self._diff_presenter.show_comparison(
                NodeComparison(left, selected, (left_label, right_label), f"Against {left_label}")
            )

    def _is_pin_selected(self) -> bool:
        node = self._workspace.selected_node
        return bool(self.pinned_node and node and node.id == self.pinned_node.node.id)

    def _is_pin_compared(self) -> bool:
        return bool(
            self._diff_presenter.current_comparison
            and self._diff_presenter.current_comparison.side_labels == _PIN_SIDE_LABELS
        )

    def _refresh_pinned_node(self) -> None:
        self.pinned_node = self.pinned_node and self._workspace.refresh_context(self.pinned_node)

    def _format_node_label(self, context: NodeContext) -> str:
        """Returns the title of the node in `context`, with its run if that is not the open run."""
        root = context.tree.root
        title = format_single_line(format_qualified_name(context.tree, context.node), 80)
        if context.tree is self._workspace.tree:
            return title
        label = f"{title}, of {format_single_line(root.name, 60)}"
        if not root.started:
            return label
        timestamp = formatting.format_timestamp(root.started, utc=self._workspace.utc, brief=True)
        return f"{label} ({timestamp})"

    def _update_pinned_node_bar(self) -> None:
        if self.pinned_node_bar:
            self.pinned_node_bar.setVisible(self.pinned_node is not None)
            self.pinned_node_bar.label.setText(
                f"Pinned: {self._format_node_label(self.pinned_node)}" if self.pinned_node else ""
            )
            self.pinned_node_bar.side_toggle.setEnabled(
                bool(self._workspace.selected_node) and not self._is_pin_selected()
            )
            self.pinned_node_bar.side_toggle.set_checked_side(
                self._diff_presenter.is_comparing_inputs if self._is_pin_compared() else None
            )
