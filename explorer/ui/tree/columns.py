"""The run tree's columns: their IDs, text, tooltips and painting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter

from explorer.common.text import format_single_line
from explorer.domain.nodes import Node
from explorer.domain.status import UNSTARTED_STATUSES, Status
from explorer.domain.tree import Tree
from explorer.presentation import formatting
from explorer.ui import node_styles, theme
from explorer.ui.widgets.item_views import TextSegments, draw_icon, draw_text_segments

CellFormatter = Callable[[Tree, Node], str]
CellRenderer = Callable[[QPainter, QRect, Tree, Node], object]


class ColumnId(Enum):
    NAME = auto()
    TYPE = auto()
    STATUS = auto()
    DURATION = auto()
    TOKENS = auto()
    COST = auto()
    CHANGES = auto()
    TIMELINE = auto()


_TITLES = {
    ColumnId.NAME: "Name",
    ColumnId.TYPE: "Type",
    ColumnId.STATUS: "Status",
    ColumnId.DURATION: "Time",
    ColumnId.TOKENS: "Tokens",
    ColumnId.COST: "Cost",
    ColumnId.CHANGES: "Changes",
    ColumnId.TIMELINE: "Timeline",
}


@dataclass(frozen=True)
class RunTreeColumn:
    id: ColumnId
    width_in_digits: int  # of the interface font
    hide_order: int  # when the view is too narrow, the highest value is hidden first
    format_text: CellFormatter  # also the cell's accessible text
    draw_cell: CellRenderer | None = None  # None draws the text right-aligned, in tabular digits
    format_tooltip: CellFormatter | None = None  # None uses `format_text`
    is_right_aligned: bool = True
    is_low_priority: bool = False  # shown only if the name column keeps 1.5 times its width
    is_fitted: bool = False  # widened to its longest text, because an elided number misleads
    is_stretchable: bool = False  # shares the unused width with the name column
    draw_range: Callable[[QPainter, QRect, Tree, Sequence[Node]], object] | None = None

    @property
    def title(self) -> str:
        return _TITLES[self.id]

    def paint_cell(self, painter: QPainter, area: QRect, tree: Tree, node: Node) -> None:
        if self.draw_cell:
            self.draw_cell(painter, area, tree, node)
        else:
            _draw_number(painter, area, self.format_text(tree, node))


def has_problem(tree: Tree, node: Node) -> bool:
    """Returns whether `node` has an error, a flag, a failure below it or a stall to report."""
    has_note = node.flags or tree.count_failures_below(node)
    return bool(node.error or has_note or formatting.format_stall_note(tree, node))


def build_note_segments(tree: Tree, node: Node) -> TextSegments:
    """Returns the notes of `node`, then its error."""
    stall_note = formatting.format_stall_note(tree, node)
    notes = " · ".join(filter(None, [stall_note, *formatting.format_node_notes(tree, node)]))
    is_warning = stall_note or node.has_warning or tree.count_failures_below(node)
    return [
        (notes, "warning" if is_warning else "muted"),
        (format_single_line(node.error or ""), "bad"),
    ]


def draw_name_cell(
    painter: QPainter,
    area: QRect,
    tree: Tree,
    node: Node,
    title: str,
    *,
    with_type: bool,
    with_status: bool,
    with_notes: bool,
) -> None:
    """Draws the icons, `title`, any status but completed, and the notes and error."""
    icon, role = node_styles.get_node_style(tree, node)
    shows_status = with_status and node.status is not Status.COMPLETED
    status = format_single_line(_format_status(tree, node)) if shows_status else ""
    note_segments = build_note_segments(tree, node) if with_notes else []
    area, metrics = draw_icon(painter, area, icon, role), painter.fontMetrics()
    if with_type:
        area = draw_icon(painter, area.adjusted(-2, 0, 0, 0), node_styles.get_type_icon(node))
    # A long name is elided so that the status, a warning and a loop's iteration count stay visible.
    requires_notes = note_segments and (node.type == "loop" or node.has_warning)
    required_texts = (status, note_segments[0][0] if requires_notes else "")
    reserved_width = sum(metrics.horizontalAdvance(f"{text}   ") for text in required_texts if text)
    name_width = max(area.width() // 3, area.width() - reserved_width)
    name = metrics.elidedText(format_single_line(title), Qt.TextElideMode.ElideRight, name_width)
    name_role = "muted" if node.status in UNSTARTED_STATUSES else "text"
    draw_text_segments(painter, area, [(name, name_role), (status, role), *note_segments])


def _format_status(tree: Tree, node: Node) -> str:
    return formatting.format_status(node, tree.stalls.get(node.id))


def _format_name_tooltip(tree: Tree, node: Node) -> str:
    attributes = [
        node.type_label,
        _format_status(tree, node),
        formatting.format_stall_age(tree.stalls.get(node.id), tree.observed_at),
        *formatting.format_node_notes(tree, node),
    ]
    return "\n".join(filter(None, [node.title, " · ".join(filter(None, attributes)), node.error]))


def _draw_type_cell(painter: QPainter, area: QRect, tree: Tree, node: Node) -> None:
    area = draw_icon(painter, area, node_styles.get_type_icon(node))
    segments = [(format_single_line(node.type_label), "muted")]
    draw_text_segments(painter, area.adjusted(-2, 0, 5, 0), segments)


def _draw_status_cell(painter: QPainter, area: QRect, tree: Tree, node: Node) -> None:
    _, role = node_styles.get_status_style(node, stall=tree.stalls.get(node.id))
    role = "muted" if node.status is Status.COMPLETED else role
    draw_text_segments(painter, area, [(format_single_line(_format_status(tree, node)), role)])


def _draw_tokens_cell(painter: QPainter, area: QRect, tree: Tree, node: Node) -> None:
    spend = tree.get_spend(node)
    _draw_number(painter, area, formatting.format_tokens(spend), spend.are_tokens_unknown)


def _draw_cost_cell(painter: QPainter, area: QRect, tree: Tree, node: Node) -> None:
    spend = tree.get_spend(node)
    _draw_number(painter, area, formatting.format_cost(spend), spend.is_cost_unknown)


def _draw_number(painter: QPainter, area: QRect, text: str, is_unknown: bool = False) -> None:
    if text := format_single_line(text):
        painter.setFont(theme.get_tabular_font())
        segments = [(text, "muted" if is_unknown else "text")]
        draw_text_segments(painter, area, segments, align_right=True)


NAME_COLUMN = RunTreeColumn(
    ColumnId.NAME,
    width_in_digits=32,
    hide_order=0,
    format_text=lambda _, node: node.title,
    format_tooltip=_format_name_tooltip,
    is_right_aligned=False,
)
STATUS_COLUMN = RunTreeColumn(
    ColumnId.STATUS,
    width_in_digits=10,
    hide_order=8,
    format_text=_format_status,
    draw_cell=_draw_status_cell,
    is_right_aligned=False,
    is_low_priority=True,
)
DEFAULT_COLUMNS = (
    NAME_COLUMN,
    RunTreeColumn(
        ColumnId.TYPE,
        width_in_digits=12,
        hide_order=6,
        format_text=lambda _, node: node.type_label,
        draw_cell=_draw_type_cell,
        is_right_aligned=False,
        is_low_priority=True,
    ),
    STATUS_COLUMN,
    RunTreeColumn(
        ColumnId.DURATION,
        width_in_digits=8,
        hide_order=1,
        format_text=lambda tree, node: formatting.format_duration(tree.get_elapsed(node)),
        is_fitted=True,
    ),
    RunTreeColumn(
        ColumnId.TOKENS,
        width_in_digits=9,
        hide_order=7,
        format_text=lambda tree, node: formatting.format_tokens(tree.get_spend(node)),
        draw_cell=_draw_tokens_cell,
        is_fitted=True,
        is_low_priority=True,
    ),
    RunTreeColumn(
        ColumnId.COST,
        width_in_digits=9,
        hide_order=2,
        format_text=lambda tree, node: formatting.format_cost(tree.get_spend(node)),
        draw_cell=_draw_cost_cell,
        is_fitted=True,
        format_tooltip=lambda tree, node: formatting.format_cost_with_reasons(tree.get_spend(node)),
    ),
)
