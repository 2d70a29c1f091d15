"""Shows the open run below the run list while the list's loaded pages do not contain it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from explorer.domain.run_list import RunListEntry, RunSummary
from explorer.domain.tree import Tree
from explorer.ui.run_list.model import RunListModel
from explorer.ui.run_list.view import RunListView
from explorer.ui.widgets.controls import create_vbox
from explorer.ui.widgets.labels import ElidedLabel


class OpenRunRow(QWidget):
    def __init__(self, list_model: RunListModel) -> None:
        super().__init__()
        self.model = RunListModel(list_model.is_utc, self)
        self.view = view = RunListView(self.model)
        view.setAccessibleName("Open run")
        view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        view.setFixedHeight(view.verticalHeader().defaultSectionSize() + 2 * view.frameWidth())
        caption = ElidedLabel("Open run, not listed above", "heading")
        self.setLayout(create_vbox(create_vbox(caption, margins=(8, 6, 8, 4)), view))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.hide()

    def show_run(self, tree: Tree | None) -> None:
        """Shows the root of `tree`, or hides the row if `tree` is None."""
        timestamp = tree and (tree.root.started or getattr(tree.root.row, "created", None))
        self.setVisible(bool(timestamp))
        self.model.summaries.clear()
        if tree and timestamp:
            self.model.observed_at = tree.observed_at
            self.model.show_entries([RunListEntry(timestamp, tree.root)])
            self.model.set_summary(tree.root.id, RunSummary.from_tree(tree))
            self.view.setCurrentIndex(self.model.index(0))
