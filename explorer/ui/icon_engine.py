"""Renders an icon when it is first painted. Most are in menus and panes that start hidden."""

from functools import cache
from pathlib import Path

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QIcon, QIconEngine, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

_DISABLED_OPACITY = 0.35  # Qt's generated pixmap is too bright in the dark theme
_clones: list["SvgIconEngine"] = []  # PySide would free a clone that Qt still uses


class SvgIconEngine(QIconEngine):
    """The square SVG at `path`, with `color` in place of `currentColor`."""

    def __init__(self, path: Path, color: str) -> None:
        super().__init__()
        self._path, self._color = path, color

    def actualSize(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QSize:
        return size.boundedTo(size.transposed())

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        width = min(size.width(), size.height())
        return _render_svg(self._path, self._color, width, mode is QIcon.Mode.Disabled)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        size = rect.size() * painter.device().devicePixelRatioF()
        painter.drawPixmap(rect, self.pixmap(size, mode, state))

    def clone(self) -> "SvgIconEngine":
        _clones.append(SvgIconEngine(self._path, self._color))
        return _clones[-1]


@cache
def _render_svg(path: Path, color: str, width: int, is_disabled: bool) -> QPixmap:
    pixmap = QPixmap(width, width)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        if is_disabled:
            painter.setOpacity(_DISABLED_OPACITY)
            painter.drawPixmap(0, 0, _render_svg(path, color, width, is_disabled=False))
        else:
            QSvgRenderer(path.read_bytes().replace(b"currentColor", color.encode())).render(painter)
    return pixmap
