"""Every widget displays untrusted text literally."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QPainter, QTextDocument
from PySide6.QtGui import Qt as GuiQt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QHeaderView,
    QLabel,
    QMenu,
    QPlainTextEdit,
    QTabBar,
    QTextEdit,
)

from explorer.database.connect import saved_connections
from explorer.database.connect.source_resolver import resolve_source
from tests.support.untrusted_text import (
    HTML_MARKUP,
    UNSAFE_CHARACTER_PATTERN,
    UNTRUSTED_TEXT,
    add_untrusted_text_runs,
)
from tests.ui.view_traversal import list_application_widgets, visit_all_views

Role = Qt.ItemDataRole


def render_auto_text(text):
    """Returns `text` as Qt displays it when it auto-detects rich text."""
    if not GuiQt.mightBeRichText(text):
        return text
    document = QTextDocument()
    document.setHtml(text)
    return document.toPlainText()


def strip_mnemonics(text):
    return "&".join(part.replace("&", "") for part in text.split("&&"))


def iterate_cell_texts(model, parent):
    for row in range(model.rowCount(parent)):
        for column in range(50):
            if not (index := model.index(row, column, parent)).isValid():
                break
            yield from (index.data(Role.DisplayRole), index.data(Role.AccessibleTextRole))
            yield render_auto_text(index.data(Role.ToolTipRole) or "")
        if model.inherits("QAbstractListModel") or model.inherits("QAbstractTableModel"):
            continue
        yield from iterate_cell_texts(model, model.index(row, 0, parent))


def iterate_widget_texts(widget):
    yield from (
        render_auto_text(widget.toolTip()),
        widget.accessibleName(),
        widget.accessibleDescription(),
    )
    if widget.isWindow() and widget.windowHandle():
        yield widget.windowHandle().title()
    if isinstance(widget, QLabel):
        is_plain = widget.textFormat() == Qt.TextFormat.PlainText
        yield widget.text() if is_plain else render_auto_text(widget.text())
    elif isinstance(widget, QAbstractButton):
        yield strip_mnemonics(widget.text())
    elif isinstance(widget, QMenu):
        widget.aboutToShow.emit()
        yield from (strip_mnemonics(action.text()) for action in widget.actions())
    elif isinstance(widget, QTabBar):
        for tab in range(widget.count()):
            yield from (
                strip_mnemonics(widget.tabText(tab)),
                render_auto_text(widget.tabToolTip(tab)),
            )
    elif isinstance(widget, QTextEdit | QPlainTextEdit):
        yield widget.toPlainText()
    elif isinstance(widget, QHeaderView):
        yield from (
            widget.model().headerData(n, widget.orientation()) for n in range(widget.count())
        )
    elif isinstance(widget, QAbstractItemView):
        yield from iterate_cell_texts(widget.model(), QModelIndex())


def is_corrupted(text):
    """Whether `text` has an unsafe character, or lost a tag or an ampersand to markup."""
    has_lost_tag = text.count("bold") > text.count("<b>bold") + text.count("…")
    return (
        has_lost_tag
        or UNSAFE_CHARACTER_PATTERN.search(text)
        or "x>amp" in text
        or "x>& " in text
        or "R&D  %1" in text
    )


@pytest.fixture
def painted_texts(monkeypatch):
    """The set of strings passed to `QPainter.drawText`."""
    texts, draw_text = set(), QPainter.drawText

    def record_and_draw_text(painter, *arguments):
        texts.update(argument for argument in arguments if isinstance(argument, str))
        return draw_text(painter, *arguments)

    monkeypatch.setattr(QPainter, "drawText", record_and_draw_text)
    return texts


@pytest.mark.timeout(400)  # it visits every view for every kind of node
def test_untrusted_text_is_literal_in_every_pane(
    qtbot, workbench_factory, rows, mj_database, painted_texts
):
    run = add_untrusted_text_runs(rows)[-1]
    for name in (UNTRUSTED_TEXT, f"{UNTRUSTED_TEXT} too"):
        saved_connections.save_connection(replace(resolve_source(mj_database().url), name=name))
    workbench = workbench_factory(UNTRUSTED_TEXT, run, size=(2600, 1200))
    view_by_text = {}
    for view_name in visit_all_views(
        qtbot, workbench, "R&D", "/" + UNTRUSTED_TEXT.replace("/", "~1")
    ):
        for widget in list_application_widgets(workbench):
            widget_path = f"{type(widget).__name__} in {type(widget.parent()).__name__}"
            view_by_text |= {
                (text, widget_path): view_name
                for text in iterate_widget_texts(widget)
                if isinstance(text, str)
            }
        view_by_text |= {(text, "paint"): view_name for text in painted_texts}
        painted_texts.clear()

    corrupted = {
        (widget_path, view_name): text
        for (text, widget_path), view_name in view_by_text.items()
        if is_corrupted(text)
    }
    assert not corrupted, "\n".join(
        f"{widget_path}: {text!r}" for widget_path, text in corrupted.items()
    )
    classes_with_markup = {
        widget_path.split()[0] for text, widget_path in view_by_text if HTML_MARKUP in text
    }
    assert {
        "MainWindow",
        "ElidedLabel",
        "RunTreeView",
        "DiffTreeView",
        "QTextBrowser",
        "QTabBar",
        "paint",
    } <= classes_with_markup
