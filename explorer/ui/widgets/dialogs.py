"""Non-blocking file and message dialogs, so that job results are still delivered."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import cast

from PySide6.QtCore import QDir, QSize, Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QFileDialog,
    QFileSystemModel,
    QGridLayout,
    QMessageBox,
    QSplitter,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from explorer.common.text import escape_control_characters
from explorer.ui import theme
from explorer.ui.widgets.item_views import ModelIndex

_FILE_DIALOG_ICONS = {
    "backButton": "chevron-left",
    "forwardButton": "chevron-right",
    "toParentButton": "chevron-up",
    "newFolderButton": "plus",
    "listModeButton": "columns-2",
    "detailModeButton": "table",
}


class _FileIconDelegate(QStyledItemDelegate):
    """Draws the theme's file and directory icons. An icon provider would run on Qt's own thread."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().initStyleOption(option, index)
        if index.column() == 0:
            model = index.model()
            is_file = isinstance(model, QFileSystemModel) and not model.isDir(index)
            option.icon = theme.get_icon(*(("file-text",) if is_file else ("folder", "accent")))
            option.decorationSize = QSize(16, 16)


def prompt_for_save_path(
    parent: QWidget,
    title: str,
    name: str,
    extensions_by_format: dict[str, str],
    on_selected: Callable[[Path, str], object],
    option: QWidget | None = None,
) -> None:
    """Opens a save dialog, then calls `on_selected` with the path and the format's title.

    `option` is added below the file name, which a native dialog does not allow.
    """
    filters = {
        f"{format_title} (*.{extension.lstrip('.')})": format_title
        for format_title, extension in extensions_by_format.items()
    }
    dialog = _create_file_dialog(parent, title, list(filters))
    if option:
        dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
        layout = cast(QGridLayout, dialog.layout())
        layout.addWidget(option, layout.rowCount(), 1, 1, -1)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(extensions_by_format.values())))
    dialog.filterSelected.connect(
        lambda text: dialog.setDefaultSuffix(extensions_by_format[filters[text]])
    )
    stem = re.sub(r"[^\w-]+", " ", name).strip()[:80] or "untitled"
    dialog.selectFile(f"{stem}.{dialog.defaultSuffix()}")
    dialog.fileSelected.connect(
        lambda path: on_selected(Path(path), filters[dialog.selectedNameFilter()])
    )
    _open_file_dialog(dialog)


def create_mask_checkbox() -> QCheckBox:
    """Returns a checked box. Its state is never stored, so every output starts as masked."""
    checkbox = QCheckBox("&Mask secrets")
    checkbox.setToolTip("Replace passwords, tokens and redacted parameters with placeholders")
    checkbox.setChecked(True)
    return checkbox


def prompt_for_open_path(
    parent: QWidget,
    title: str,
    filters: list[str],
    on_selected: Callable[[Path], object],
    *,
    show_hidden: bool = False,
) -> None:
    dialog = _create_file_dialog(parent, title, filters)
    if show_hidden:
        # A native dialog may ignore the filter.
        dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
        dialog.setFilter(dialog.filter() | QDir.Filter.Hidden)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda path: on_selected(Path(path)))
    _open_file_dialog(dialog)


def show_error_dialog(parent: QWidget | None, title: str, error: object, details: str = "") -> None:
    message_box = QMessageBox(
        QMessageBox.Icon.Warning, title, "", QMessageBox.StandardButton.Ok, parent
    )
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setText(f"{title}\n\n{escape_control_characters(str(error)[:2000])}")
    message_box.setDetailedText(details)
    message_box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    message_box.open()


def _create_file_dialog(parent: QWidget, title: str, filters: list[str]) -> QFileDialog:
    dialog = QFileDialog(parent, title)
    dialog.setNameFilters(filters)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog


def _open_file_dialog(dialog: QFileDialog) -> None:
    """Opens `dialog`, and themes it if Qt draws it: a native dialog has none of these children."""
    dialog.open()
    theme.set_child_icons(dialog, _FILE_DIALOG_ICONS)
    for view in dialog.findChildren(QAbstractItemView):
        if view.objectName() in ("sidebar", "listView", "treeView"):
            view.setItemDelegate(_FileIconDelegate(view))
    if splitter := dialog.findChild(QSplitter):
        dialog.resize(dialog.size().expandedTo(QSize(760, 460)))
        splitter.setHandleWidth(1)
        splitter.setSizes([150, 600])
