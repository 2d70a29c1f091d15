"""The header's findings: a button for each, and a list of their evidence."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolButton, QTreeWidget, QTreeWidgetItem, QWidget

from explorer.common.text import format_count, format_single_line
from explorer.domain.finding_codes import FindingCode
from explorer.domain.findings import Finding, Occurrence, Severity, SkippedCheck
from explorer.domain.nodes import Node
from explorer.presentation import findings_output
from explorer.presentation.finding_evidence import format_evidence
from explorer.presentation.node_titles import format_qualified_name
from explorer.ui import theme
from explorer.ui.header.rows import ExpandableRow
from explorer.ui.widgets.controls import create_tool_button
from explorer.ui.widgets.labels import (
    ElidedLabel,
    format_menu_text,
    format_tooltip,
    set_style_property,
)
from explorer.ui.workspace import Workspace

_STYLES = {
    Severity.ERROR: ("circle-x", "bad"),
    Severity.WARNING: ("triangle-alert", "warning"),
    Severity.INFO: ("info", "accent"),
}
_MAX_LISTED_ITEMS = 50  # occurrences of a finding, or nodes of an occurrence
_NODE_ID_ROLE = Qt.ItemDataRole.UserRole
_SEVERITY_ROLE = Qt.ItemDataRole.UserRole + 1
_SPACING = 4


class _WrappingBar(QWidget):
    """Places `buttons` on as many lines as they need, and `label` in the remaining width."""

    def __init__(self) -> None:
        super().__init__()
        self.buttons: list[QToolButton] = []
        self.label = ElidedLabel(role="muted")
        self.label.setParent(self)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange_children()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # a child's size hint has changed
            self.arrange_children()
        return super().event(event)

    def arrange_children(self) -> None:
        x, y, line_height = 0, 0, self.fontMetrics().height() + 6
        for button in self.buttons:
            width = min(button.sizeHint().width(), self.width())
            if x and x + width > self.width():
                x, y = 0, y + line_height
            button.setGeometry(x, y + 1, width, line_height - 2)
            x += width + _SPACING
        self.label.setGeometry(x, y, max(0, self.width() - x), line_height)
        self.setFixedHeight(y + line_height)


class FindingsRow(ExpandableRow):
    def __init__(self, workspace: Workspace) -> None:
        self.bar, self.evidence_list = _WrappingBar(), QTreeWidget()
        super().__init__("Findings", self.bar, self.evidence_list)
        self._workspace = workspace
        self._findings: Sequence[Finding] = ()
        self._displayed: object = None
        self.evidence_list.setAccessibleName("Evidence of the findings")
        self.evidence_list.setHeaderHidden(True)
        self.evidence_list.setUniformRowHeights(True)
        self.evidence_list.setSizeAdjustPolicy(QTreeWidget.SizeAdjustPolicy.AdjustToContents)
        self.evidence_list.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.evidence_list.itemClicked.connect(self._select_item_node)
        self.evidence_list.itemActivated.connect(self._select_item_node)
        theme.signals.theme_changed.connect(self._update_icons)

    def show_findings(
        self,
        findings: Sequence[Finding],
        checks: Sequence[SkippedCheck] = (),
        status: str = "",
        status_role: str = "muted",
    ) -> None:
        """Shows `status` after `findings`, else the number of rules in `checks`."""
        utc, skipped_count = self._workspace.utc, len({check.code for check in checks})
        remarks = [] if findings else [f"None of the {len(FindingCode)} known patterns"]
        remarks += [f"{format_count(skipped_count, 'check')} incomplete"] if checks else []
        self.bar.label.setText(status or " · ".join(remarks))
        set_style_property(self.bar.label, "role", status_role)
        notices = [f"Not checked: {text}" for text in findings_output.format_skipped_checks(checks)]
        if notices and not status:
            self.bar.label.setToolTip(format_tooltip("\n".join(notices)))
        summaries = [findings_output.format_finding_summary(item, utc=utc) for item in findings]
        self._findings = findings
        displayed = summaries, [item.wasted for item in findings], notices
        if displayed != self._displayed:  # so that a poll keeps the focus
            self._displayed = displayed
            self._create_buttons(summaries)
            self._fill_list(notices)
        self.bar.arrange_children()

    def _create_buttons(self, summaries: list[str]) -> None:
        for button in self.bar.buttons:
            button.hide()
            button.deleteLater()
        self.bar.buttons = []
        previous_widget: QWidget = self.toggle_button
        for index, (finding, summary) in enumerate(zip(self._findings, summaries, strict=True)):
            icon, role = _STYLES[finding.severity]
            headline = findings_output.format_finding_headline(finding, utc=self._workspace.utc)
            wasted = findings_output.format_wasted_cost(finding.wasted)
            text = " · ".join(filter(None, map(format_menu_text, (headline, wasted))))
            name = f"{finding.severity.capitalize()}: {summary}"
            button = create_tool_button(
                icon, name, partial(self._select_next_node, index), text=text
            )
            theme.set_icon(button, icon, role)
            button.setIconSize(QSize(18, 13))
            button.setProperty("finding", role)
            button.setToolTip(format_tooltip(f"{name}\nClick to go to its next node."))
            button.setParent(self.bar)
            button.show()
            QWidget.setTabOrder(previous_widget, button)
            self.bar.buttons.append(previous_widget := button)

    def _fill_list(self, notices: list[str]) -> None:
        self.evidence_list.clear()
        for finding in self._findings:
            for occurrence in finding.occurrences[:_MAX_LISTED_ITEMS]:
                self._add_occurrence(occurrence)
            if omitted_count := len(finding.occurrences[_MAX_LISTED_ITEMS:]):
                title = findings_output.get_finding_title(finding.code)
                _add_item(self.evidence_list, f"{title}: {omitted_count:,} more")
        for notice in notices:
            _add_item(self.evidence_list, notice)
        self._update_icons()
        self.evidence_list.updateGeometry()

    def _add_occurrence(self, occurrence: Occurrence) -> None:
        evidence = format_evidence(occurrence, utc=self._workspace.utc)
        wasted = findings_output.format_wasted_cost(occurrence.wasted)
        text = " · ".join(filter(None, (evidence, wasted, self._format_name(occurrence.nodes[0]))))
        item = _add_item(self.evidence_list, text, occurrence.nodes[0].id)
        item.setData(0, _SEVERITY_ROLE, occurrence.severity.value)
        if (count := len(occurrence.nodes)) > 1:
            for number, node in enumerate(occurrence.nodes[:_MAX_LISTED_ITEMS], 1):
                _add_item(item, f"{number:,} of {count:,}: {self._format_name(node)}", node.id)

    def _format_name(self, node: Node) -> str:
        tree = self._workspace.tree
        return format_qualified_name(tree, node) if tree else node.title

    def _update_icons(self) -> None:
        for index in range(self.evidence_list.topLevelItemCount()):
            if item := self.evidence_list.topLevelItem(index):
                style = _STYLES.get(item.data(0, _SEVERITY_ROLE), ("circle-question-mark",))
                item.setIcon(0, theme.get_icon(*style))

    def _select_next_node(self, finding_index: int) -> None:
        node_ids = [node.id for node in self._findings[finding_index].nodes]
        selected_id = self._workspace.selected_node and self._workspace.selected_node.id
        index = (node_ids.index(selected_id) + 1) % len(node_ids) if selected_id in node_ids else 0
        self._workspace.navigate_to_node(node_ids[index])
        self._workspace.status_message_posted.emit(f"Node {index + 1:,} of {len(node_ids):,}")

    def _select_item_node(self, item: QTreeWidgetItem) -> None:
        if node_id := item.data(0, _NODE_ID_ROLE):
            self._workspace.navigate_to_node(node_id)


def _add_item(
    parent: QTreeWidget | QTreeWidgetItem, text: str, node_id: str | None = None
) -> QTreeWidgetItem:
    item = QTreeWidgetItem(parent, [format_single_line(text, 600)])
    item.setToolTip(0, format_tooltip(text))
    item.setData(0, _NODE_ID_ROLE, node_id)
    return item
