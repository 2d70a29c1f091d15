"""Displays a diff of two nodes in the side panel, with a toggle between inputs and outputs."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QToolButton, QWidget

from explorer.analysis.comparison.node_comparison import build_comparison_pair
from explorer.analysis.tracing.recovery import RecoveryError
from explorer.payloads.sides import PayloadPair
from explorer.services.payloads import get_recovery_function, load_payload_pair, recover_payloads
from explorer.services.prompts import has_prompt
from explorer.ui.side_panel import SidePanel
from explorer.ui.widgets.controls import create_hbox
from explorer.ui.workspace import NodeContext, Workspace

_TOGGLE_STYLE_SHEET = """
QToolButton:!focus { border-color: palette(mid) }
QToolButton:checked:!focus { border-color: palette(link) }
"""


class NodeComparison(NamedTuple):
    left: NodeContext
    right: NodeContext
    side_labels: tuple[str, str]
    description: str

    @property
    def has_prompts(self) -> bool:
        return has_prompt(self.left.node) and has_prompt(self.right.node)

    def load_payloads(self, use_inputs: bool) -> PayloadPair:
        left, right = load_payload_pair(*self.left), load_payload_pair(*self.right)
        return build_comparison_pair(left, right, use_inputs=use_inputs, roles=self.side_labels)

    def recover_payloads(self, use_inputs: bool, displayed_pair: PayloadPair) -> PayloadPair:
        """Replaces omitted sides with copies. Raises `RecoveryError` if the pair is unchanged."""
        pairs = []
        for context in (self.left, self.right):
            try:
                pairs.append(recover_payloads(*context, load_payload_pair(*context)))
            except RecoveryError as error:
                pairs.append(error.pair)
        recovered_pair = build_comparison_pair(
            *pairs, use_inputs=use_inputs, roles=self.side_labels
        )
        if [side.source for side in recovered_pair.sides] == [
            side.source for side in displayed_pair.sides
        ]:
            raise RecoveryError(recovered_pair)
        return recovered_pair


class PayloadSideToggle(QWidget):
    side_selected = Signal(bool)  # True for inputs, False for outputs

    def __init__(self, tooltip_suffix: str) -> None:
        super().__init__()
        self.inputs_button, self.outputs_button = QToolButton(), QToolButton()
        for button, text in ((self.inputs_button, "Inputs"), (self.outputs_button, "Outputs")):
            button.setText(text)
            button.setCheckable(True)
            button.setToolTip(f"Compare the {text.lower()[:-1]} payloads {tooltip_suffix}")
            button.setAccessibleName(button.toolTip())
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.setStyleSheet(_TOGGLE_STYLE_SHEET)
        self.inputs_button.clicked.connect(lambda: self.side_selected.emit(True))
        self.outputs_button.clicked.connect(lambda: self.side_selected.emit(False))
        self.setLayout(create_hbox(self.inputs_button, self.outputs_button, spacing=3))

    def set_checked_side(self, use_inputs: bool | None) -> None:
        """Checks Inputs or Outputs, or neither if `use_inputs` is None."""
        self.inputs_button.setChecked(use_inputs is True)
        self.outputs_button.setChecked(use_inputs is False)


class ComparisonDiffPresenter(QObject):
    comparison_changed = Signal()

    def __init__(self, workspace: Workspace, side_panel: SidePanel) -> None:
        super().__init__(side_panel)
        self._workspace, self._side_panel = workspace, side_panel
        self.current_comparison: NodeComparison | None = None
        self.is_comparing_inputs = False  # persists from one comparison to the next
        self.side_toggle: PayloadSideToggle | None = None
        self.prompt_tab: QWidget | None = None  # it displays the prompts of `current_comparison`
        side_panel.diff_replaced.connect(self._clear_comparison)
        workspace.tree_refreshed.connect(self._refresh_comparison)

    def show_comparison(
        self,
        comparison: NodeComparison,
        use_inputs: bool | None = None,
        *,
        show_side_toggle: bool = True,
    ) -> None:
        """Displays the diff of `comparison`. A `use_inputs` of None keeps the current side.

        `show_side_toggle` is False if the caller has its own toggle.
        """
        is_reading_prompts = self._side_panel.tabs.currentWidget() is self.prompt_tab
        if not (is_reading_prompts and comparison.has_prompts and use_inputs is None):
            self._side_panel.show_diff_tab()
        if use_inputs is None:
            use_inputs = self.is_comparing_inputs
        self.is_comparing_inputs = use_inputs
        is_recoverable = any(
            get_recovery_function(*context) for context in (comparison.left, comparison.right)
        )
        self._side_panel.show_comparison(
            comparison.description,
            self._workspace.debounce_load(partial(comparison.load_payloads, use_inputs)),
            partial(comparison.recover_payloads, use_inputs) if is_recoverable else None,
        )
        self.current_comparison = comparison
        self._update_side_toggle(show_side_toggle)

    def show_prompt_tab(self) -> None:
        if self.prompt_tab:
            self._side_panel.tabs.setCurrentWidget(self.prompt_tab)

    def _update_side_toggle(self, is_visible: bool) -> None:
        if is_visible and not self.side_toggle:
            self.side_toggle = PayloadSideToggle("of the two nodes")
            self.side_toggle.side_selected.connect(self._select_side)
            self._side_panel.comparison_notice.add_control(self.side_toggle)
        if self.side_toggle:
            self.side_toggle.set_checked_side(self.is_comparing_inputs)
            self.side_toggle.setVisible(is_visible)
        self.comparison_changed.emit()

    def _refresh_comparison(self) -> None:
        """Reloads the diff if either node's row has changed, for example by finishing."""
        previous = self.current_comparison
        if not previous:
            return
        left, right = map(self._workspace.refresh_context, (previous.left, previous.right))
        self.current_comparison = previous._replace(left=left, right=right)
        if (left.node, right.node) != (previous.left.node, previous.right.node):
            tab_index = self._side_panel.tabs.currentIndex()
            self.show_comparison(
                self.current_comparison,
                show_side_toggle=bool(self.side_toggle and not self.side_toggle.isHidden()),
            )
            self._side_panel.tabs.setCurrentIndex(tab_index)

    def _select_side(self, use_inputs: bool) -> None:
        if self.current_comparison:
            self.show_comparison(self.current_comparison, use_inputs)

    def _clear_comparison(self) -> None:
        if self.current_comparison:
            self.current_comparison = None
            self._update_side_toggle(False)
