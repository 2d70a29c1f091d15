"""Colours, fonts and icons.

A colour is identified by its role in `resources/themes/colors.toml`. Look it up when painting, or
connect to `signals.theme_changed`.
"""

import sys
import tomllib
from functools import cache
from string import Template

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QWidget

from explorer.common.files import RESOURCES

_THEME_DIRECTORY = RESOURCES / "themes"
_THEMES = tomllib.loads((_THEME_DIRECTORY / "colors.toml").read_text(encoding="utf-8"))
_colors: dict[str, str] = dict(_THEMES["light"])
_SCHEMES = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
_QT_ROLES_BY_COLOR_ROLE = {
    "window": ["Window", "Button", "AlternateBase"],
    "base": ["Base", "Light"],
    "raised": ["ToolTipBase", "Midlight"],
    "border": ["Mid", "Dark", "Shadow"],
    "text": ["WindowText", "Text", "ButtonText", "HighlightedText", "ToolTipText", "BrightText"],
    "muted": ["PlaceholderText"],
    "accent": ["Accent", "Link", "LinkVisited"],
    "selection": ["Highlight"],
}


class _Signals(QObject):
    theme_changed = Signal()


signals = _Signals()


def apply_theme(mode: str = "system") -> None:
    """Applies the theme `mode` ("light", "dark" or "system") to every widget."""
    apply_colors(mode)
    apply_style_sheet()
    for widget in QApplication.allWidgets():
        for target in (widget, *widget.actions()):
            if icon_arguments := target.property("tinted"):
                set_icon(target, *icon_arguments)
    signals.theme_changed.emit()


def apply_colors(mode: str) -> None:
    """Applies only the palette and font of `mode`, which is sufficient for an empty window."""
    app = _get_application()
    if not app.styleSheet():
        app.setStyle("Fusion")
        app.setFont(_create_interface_font())
    hints = app.styleHints()
    hints.setColorScheme(_SCHEMES.get(mode, Qt.ColorScheme.Unknown))
    if mode not in _THEMES:
        mode = "dark" if hints.colorScheme() == Qt.ColorScheme.Dark else "light"
    _colors.update(_THEMES[mode])
    for cached_function in (get_color, get_tint_color, get_icon):
        cached_function.cache_clear()
    app.setPalette(_create_palette())


def apply_style_sheet() -> None:
    """Call after creating the panes: with a style sheet, reparenting restyles every descendant."""
    _get_application().setStyleSheet(_build_style_sheet())


@cache
def get_color(role: str) -> QColor:
    return QColor(_colors[role])


@cache
def get_tint_color(role: str, strength: float = 0.13) -> QColor:
    """Returns the colour of `role` blended over the base with opacity `strength`."""
    channel_pairs = zip(
        _get_rgb_channels(get_color(role)), _get_rgb_channels(get_color("base")), strict=True
    )
    red, green, blue = (
        round(foreground * strength + base * (1 - strength)) for foreground, base in channel_pairs
    )
    return QColor(red, green, blue)


@cache
def get_icon(name: str, role: str = "muted") -> QIcon:
    """Returns the Lucide icon `name` from `resources/icons`, in the colour of `role`."""
    from explorer.ui.icon_engine import SvgIconEngine  # would delay the first paint

    return QIcon(SvgIconEngine(RESOURCES / "icons" / f"{name}.svg", _colors[role]))


def set_icon(target: QObject, name: str, role: str = "muted", size: int = 16) -> None:
    """Sets the icon `name` on a button, action or label; `apply_theme` recolours it."""
    target.setProperty("tinted", [name, role, size])
    if isinstance(target, QLabel):
        target.setPixmap(get_icon(name, role).pixmap(QSize(size, size), target.devicePixelRatioF()))
    elif isinstance(target, QAbstractButton | QAction):
        target.setIcon(get_icon(name, role))


def set_child_icons(parent: QWidget, icons_by_object_name: dict[str, str]) -> None:
    """Replaces the stock icons of the buttons in one of Qt's own widgets."""
    for object_name, icon in icons_by_object_name.items():
        if button := parent.findChild(QAbstractButton, object_name):
            set_icon(button, icon)


@cache
def get_monospace_font() -> QFont:
    """Returns the font for data."""
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setFamilies(["JetBrains Mono", "Cascadia Mono", "Menlo", "Consolas", font.family()])
    font.setPointSizeF(QApplication.font().pointSizeF() - 0.5)
    for ligature_tag in ("calt", "liga"):  # "!=" in data must not render as one glyph
        font.setFeature(QFont.Tag(ligature_tag), 0)
    return font


@cache
def get_tabular_font() -> QFont:
    """Returns the interface font with fixed-width digits, for columns of numbers."""
    font = QApplication.font()
    font.setFeature(QFont.Tag("tnum"), 1)
    return font


@cache
def get_small_font() -> QFont:
    """Returns the font for captions and secondary lines."""
    font = QFont(get_tabular_font())
    font.setPointSizeF(font.pointSizeF() - 1)
    return font


def _get_application() -> QApplication:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    return app


def _get_rgb_channels(color: QColor) -> tuple[int, int, int]:
    return color.red(), color.green(), color.blue()


def _create_interface_font() -> QFont:
    font = QApplication.font()
    if sys.platform == "linux":
        font.setFamilies(["Inter", font.family()])
        font.setPointSizeF(max(font.pointSizeF(), 9.5))
        font.setFeature(QFont.Tag("calt"), 0)
    return font


def _create_palette() -> QPalette:
    palette = QPalette(get_color("window"))
    for role, names in _QT_ROLES_BY_COLOR_ROLE.items():
        for name in names:
            palette.setColor(QPalette.ColorRole[name], get_color(role))
    for name in _QT_ROLES_BY_COLOR_ROLE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[name], get_color("muted"))
    palette.setColor(
        QPalette.ColorGroup.Inactive, QPalette.ColorRole.Highlight, get_color("idle_selection")
    )
    return palette


def _build_style_sheet() -> str:
    tint_colors = {
        f"{role}_tint": get_tint_color(role).name() for role in ("accent", "good", "bad", "warning")
    }
    return Template((_THEME_DIRECTORY / "window.qss").read_text(encoding="utf-8")).substitute(
        _colors | tint_colors,
        directory=_THEME_DIRECTORY.as_posix(),
        total_size=QApplication.font().pointSizeF() + 7,
        title_size=QApplication.font().pointSizeF() + 2,
    )
