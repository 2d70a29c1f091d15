"""A table of the first differences between two runs."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter

from explorer.analysis.comparison.divergence import sort_divergences
from explorer.analysis.comparison.run_alignment import RunAlignment
from explorer.common.text import format_single_line
from explorer.domain.comparison import Divergence, DivergenceAspect
from explorer.presentation.comparison_output import format_divergence
from explorer.presentation.node_titles import format_qualified_name
from explorer.ui.widgets.item_views import draw_icon, draw_text_segments
from explorer.ui.widgets.virtual_table import TableColumnSpec, VirtualTable

_RUN_LABELS = ("the other run", "this run")
_ICON_AND_TITLE_BY_ASPECT = {
    DivergenceAspect.STRUCTURE: ("list-tree", "Structure"),
    DivergenceAspect.STATUS: ("git-branch", "Status"),
    DivergenceAspect.VALUE: ("file-diff", "Payload value"),
    DivergenceAspect.FIELD: ("split", "Payload field"),
    DivergenceAspect.MODEL: ("git-compare", "Model"),
    DivergenceAspect.PROMPT: ("file-diff", "Prompt"),
}


class DivergenceTable(VirtualTable):
    def __init__(self) -> None:
        super().__init__(
            "Where the runs first differ", (TableColumnSpec("In", 15), TableColumnSpec("Where"))
        )
        self.divergences: list[Divergence] = []
        self._node_names: list[str] = []  # by row
        self.horizontalHeader().hide()
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.hide()

    def show_divergences(self, alignment: RunAlignment, divergences: list[Divergence]) -> None:
        """Lists `divergences` in execution order, and resizes the table to fit them."""
        self.divergences = sort_divergences(divergences)
        self._node_names = [
            format_qualified_name(alignment.right if pair.right else alignment.left, pair.node)
            for pair in (divergence.node_pair for divergence in self.divergences)
        ]
        self.reset_rows(len(divergences))
        self.setFixedHeight(len(divergences) * self.verticalHeader().defaultSectionSize())
        self.setVisible(bool(divergences))

    def get_cell_text(self, row: int, column: int) -> str:
        divergence = self.divergences[row]
        if column == 0:
            return _ICON_AND_TITLE_BY_ASPECT[divergence.aspect][1]
        return f"{self._node_names[row]}: {format_divergence(divergence, _RUN_LABELS)}"

    def draw_cell(self, painter: QPainter, rect: QRect, row: int, column: int) -> None:
        divergence = self.divergences[row]
        if column == 0:
            icon, title = _ICON_AND_TITLE_BY_ASPECT[divergence.aspect]
            rect = draw_icon(painter, rect.adjusted(5, 0, 6, 0), icon, "warning")
            draw_text_segments(painter, rect, [(title, "text")])
        else:
            title = format_single_line(self._node_names[row], 32)
            summary = format_divergence(divergence, _RUN_LABELS)
            draw_text_segments(painter, rect, [(title, "accent"), (summary, "text")])
