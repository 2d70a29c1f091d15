"""The "Save run as…" dialog."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QRadioButton, QWidget

from explorer.common.text import format_count
from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.presentation.masking import append_masked_count
from explorer.services.run_files import SavedRun, save_run
from explorer.services.session import Session
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import create_hbox, create_push_button, create_vbox
from explorer.ui.widgets.dialogs import create_mask_checkbox, prompt_for_save_path
from explorer.ui.widgets.labels import PlainTextLabel, format_menu_text
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice
from explorer.ui.workspace import Workspace

_FULL_CONTENT_DESCRIPTION = (
    "The file contains the run's prompts, payloads and logs, which may hold private values. "
    "It has no connection details and nothing of any other run."
)
_STRUCTURE_ONLY_DESCRIPTION = (
    "Statuses, times, costs, and the names of agents, prompts, actions and models alone, "
    "for sending outside your company."
)


class SaveRunDialog(QDialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, session: Session, tree: Tree, node: Node
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Save run as a file")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace, self._session, self._tree = workspace, session, tree
        self._job_runner = JobRunner(self)
        roots = [ancestor for ancestor in tree.iterate_to_root(node) if ancestor.is_root_kind]
        # The tree's root, then up to three nearest runs or workflows that contain `node`.
        self.root_by_button = {
            self._create_root_button(root): root for root in [tree.root, *roots[:-1][:3][::-1]]
        }
        self.full_content_button, self.structure_only_button = (
            QRadioButton("&Everything"),
            QRadioButton("Structure &only"),
        )
        self.mask_checkbox = create_mask_checkbox()
        self.notice = Notice()
        self.save_button = create_push_button("&Save as…", self._prompt_for_path)
        self.save_button.setDefault(True)
        root_group, content_group = QWidget(), QWidget()  # radio buttons are exclusive per parent
        root_group.setLayout(
            create_vbox(PlainTextLabel("What to save", "heading"), *self.root_by_button, spacing=6)
        )
        content_widgets = (
            PlainTextLabel("What goes in", "heading"),
            self.full_content_button,
            self._create_description_label(_FULL_CONTENT_DESCRIPTION),
            self.structure_only_button,
            self._create_description_label(_STRUCTURE_ONLY_DESCRIPTION),
        )
        content_group.setLayout(create_vbox(*content_widgets, spacing=4))
        buttons = create_hbox(None, create_push_button("Cancel", self.reject), self.save_button)
        progress_bar = JobProgressBar(self._job_runner, "Saving")
        self.setLayout(
            create_vbox(
                root_group,
                content_group,
                self.mask_checkbox,
                self.notice,
                None,
                progress_bar,
                buttons,
                margins=18,
                spacing=14,
            )
        )
        self.setMinimumWidth(480)
        root_group.setHidden(len(self.root_by_button) == 1)
        next(iter(self.root_by_button)).setChecked(True)
        self.full_content_button.setChecked(True)
        self._job_runner.busy_changed.connect(self.save_button.setDisabled)
        self.finished.connect(self._job_runner.cancel_job)

    @property
    def _selected_root(self) -> Node:
        return next(root for button, root in self.root_by_button.items() if button.isChecked())

    def _create_root_button(self, root: Node) -> QRadioButton:
        size_text = format_count(self._tree.get_subtree_size(root), "node")
        return QRadioButton(
            f"{format_menu_text(root.name)} ({root.type_label.lower()}, {size_text})"
        )

    def _create_description_label(self, text: str) -> PlainTextLabel:
        label = PlainTextLabel(text, "muted", wrap=True)
        label.setContentsMargins(22, 0, 0, 6)
        return label

    def _prompt_for_path(self) -> None:
        prompt_for_save_path(
            self, "Save run as", self._selected_root.name, {"Run file": "mjrun"}, self._save_run
        )

    def _save_run(self, path: Path, _: str) -> None:
        session, tree, root = self._session, self._tree, self._selected_root
        structure_only = self.structure_only_button.isChecked()
        is_masked = self.mask_checkbox.isChecked()

        def report_saved(saved_run: SavedRun) -> None:
            message = append_masked_count(f"Saved {path}", saved_run.masked_count)
            self._workspace.status_message_posted.emit(message)
            self.accept()

        self.notice.hide()
        self._job_runner.run_job(
            lambda: save_run(
                session, tree, root, path, structure_only=structure_only, is_masked=is_masked
            ),
            report_saved,
            partial(self.notice.show_error, "The run was not saved"),
        )
