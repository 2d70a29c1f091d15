"""Factory functions for buttons, search inputs and layouts."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QHBoxLayout,
    QLayout,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from explorer.common.text import escape_for_clipboard
from explorer.ui import theme

BoxLayoutT = TypeVar("BoxLayoutT", bound=QBoxLayout)
LayoutElement = QWidget | QLayout | None  # None adds a stretch
Margins = int | tuple[int, int, int, int]


def create_text_button(role: str, on_click: Callable[[], object]) -> QToolButton:
    """Returns a button that elides its text in a narrow window, and is styled by `role`."""
    button = QToolButton(autoRaise=True)
    button.setProperty("role", role)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    button.setMinimumWidth(30)
    button.clicked.connect(lambda: on_click())
    return button


def create_tool_button(
    icon: str, name: str, on_click: Callable[[], object] | None = None, *, text: str = ""
) -> QToolButton:
    """Returns an icon button. `name` is its tooltip and accessible name; `text` its label."""
    button = QToolButton()
    theme.set_icon(button, icon)
    button.setToolTip(name)
    button.setAccessibleName(name)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if text:
        button.setText(text)
        button.setIconSize(QSize(22, 16))  # the extra width pads the text
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    if on_click:
        button.clicked.connect(lambda: on_click())
    return button


def create_push_button(text: str, on_click: Callable[[], object]) -> QPushButton:
    button = QPushButton(text)
    button.setAutoDefault(False)
    button.clicked.connect(lambda: on_click())
    return button


def create_search_input(name: str, icon: str = "search") -> QLineEdit:
    line_edit = QLineEdit()
    line_edit.setPlaceholderText(name)
    line_edit.setAccessibleName(name)
    line_edit.setClearButtonEnabled(True)
    for clear_button in line_edit.findChildren(QToolButton):
        clear_button.setAccessibleName("Clear")
    theme.set_icon(
        line_edit.addAction(theme.get_icon(icon), QLineEdit.ActionPosition.LeadingPosition), icon
    )
    return line_edit


def add_shortcut(widget: QWidget, keys: str, callback: Callable[[], object]) -> None:
    """Binds `keys` to `callback` while `widget` has the focus."""
    # PySide ignores a context that is given to this constructor.
    QShortcut(QKeySequence(keys), widget, callback).setContext(Qt.ShortcutContext.WidgetShortcut)


def add_close_button(
    tabs: QTabWidget, index: int, name: str, on_close: Callable[[], object]
) -> None:
    button = create_tool_button("x", name, on_close)
    button.setStyleSheet("padding: 0")
    tabs.tabBar().setTabButton(index, QTabBar.ButtonPosition.RightSide, button)


def contains_focus(pane: QWidget) -> bool:
    """Returns whether `pane` or one of its descendants has the focus."""
    focus_widget = QApplication.focusWidget()
    return focus_widget is not None and pane.isAncestorOf(focus_widget)


def copy_to_clipboard(text: str) -> None:
    QApplication.clipboard().setText(escape_for_clipboard(text))


def create_stacked_widget(*pages: QWidget) -> QStackedWidget:
    """Returns a stack of `pages` with the first one current."""
    stacked_widget = QStackedWidget()
    for page in pages:
        stacked_widget.addWidget(page)
    return stacked_widget


def create_hbox(*elements: LayoutElement, margins: Margins = 0, spacing: int = 6) -> QHBoxLayout:
    return _populate_layout(QHBoxLayout(), elements, margins, spacing)


def create_vbox(*elements: LayoutElement, margins: Margins = 0, spacing: int = 0) -> QVBoxLayout:
    return _populate_layout(QVBoxLayout(), elements, margins, spacing)


def _populate_layout(
    layout: BoxLayoutT, elements: tuple[LayoutElement, ...], margins: Margins, spacing: int
) -> BoxLayoutT:
    layout.setContentsMargins(*(margins if isinstance(margins, tuple) else (margins,) * 4))
    layout.setSpacing(spacing)
    for element in elements:
        if element is None:
            layout.addStretch(1)
        elif isinstance(element, QLayout):
            layout.addLayout(element)
        else:
            layout.addWidget(element)
    return layout
