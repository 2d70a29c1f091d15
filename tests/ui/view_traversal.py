"""Visits every pane and dialog, so that a test can inspect each."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

from explorer.ui.commands.ids import CommandId
from tests.ui.interactions import wait_for_jobs

_NODE_COMMANDS = (
    CommandId.SHOW_DIFF,
    CommandId.SHOW_DETAILS,
    CommandId.OPEN_LOG,
    CommandId.SHOW_GRAPH,
    CommandId.SHOW_COST,
    CommandId.COMPARE_WITH_PINNED_NODE,
)
_DIALOG_COMMANDS = (
    CommandId.SAVE_RUN,
    CommandId.COMPARE_WITH_RUN,
    CommandId.CONNECT,
    CommandId.BOOKMARK_NODE,
    CommandId.SAVE_FILTER,
    CommandId.SHOW_BOOKMARKS,
    CommandId.SHOW_PALETTE,
    CommandId.SHOW_SHORTCUTS,
    CommandId.SHOW_ABOUT,
)


def visit_all_views(qtbot, workbench, search_text, pointer):
    """Opens each view and yields its command ID. The run contains `search_text` and `pointer`."""
    workspace = workbench.workspace

    def trigger_command(command_id):
        workbench.command_registry.get_action(command_id).trigger()
        wait_for_jobs(qtbot)
        return command_id

    def submit_query(command_id, text):
        trigger_command(command_id)
        tab = workbench.bottom_panel.currentWidget()
        tab.query_input.setText(text)
        qtbot.keyClick(tab.query_input, Qt.Key.Key_Return)
        wait_for_jobs(qtbot)
        assert tab.table.model().rowCount()
        return command_id

    trigger_command(CommandId.BOOKMARK_RUN)
    QApplication.activeModalWidget().note_input.setPlainText(workspace.tree.root.name)
    QApplication.activeModalWidget().buttons.accepted.emit()
    wait_for_jobs(qtbot)
    workbench.main_window.activateWindow()
    trigger_command(CommandId.TOGGLE_PIN)
    for node in {
        (node.kind, node.type, node.status): node for node in workspace.tree.nodes
    }.values():
        workspace.select_node(node)
        if node.type == "loop":
            qtbot.waitUntil(
                lambda: bool(workbench.iterations_feature.tab.view.payload_previews), timeout=30_000
            )
        yield from map(trigger_command, _NODE_COMMANDS)
        trigger_command(CommandId.CLOSE_TAB)
    yield submit_query(CommandId.SEARCH_RUN, search_text)
    yield submit_query(CommandId.SHOW_VALUE_HISTORY, pointer)
    workbench.bottom_panel.currentWidget().table.selectRow(0)
    wait_for_jobs(qtbot)
    for pane in (workbench.bottom_panel.currentWidget().table, workbench.side_panel.diff_pane):
        pane.setFocus()
        yield trigger_command(CommandId.FIND)
    yield trigger_command(CommandId.SHOW_LOG)
    trigger_command(CommandId.SHOW_DIFF)
    yield trigger_command(CommandId.COMPARE_WITH_LAST_SUCCESSFUL_RUN)
    assert workbench.comparison_feature.run_controller.view.divergence_table.divergences
    yield from _visit_overview(qtbot, workbench)
    for command_id in (*_DIALOG_COMMANDS, CommandId.EXPORT_DIFF, CommandId.SELECT_TREE_COLUMNS):
        yield trigger_command(command_id)
        (QApplication.activeModalWidget() or QApplication.activePopupWidget()).close()


def _visit_overview(qtbot, workbench):
    workbench.overview_feature.set_visible(True)
    pane = workbench.overview_feature.pane
    pane.context.select_newest_runs()
    wait_for_jobs(qtbot)
    assert pane.tabs["runs"].get_run(0)
    for key in pane.tabs:
        pane.context.update_state(tab=key)
        wait_for_jobs(qtbot)
        yield CommandId.SHOW_OVERVIEW
    pane.tabs["failures"].table.cell_activated.emit(0, 0)
    pane.tabs["breakdown"].table.cell_activated.emit(0, 0)
    for card in pane.summary_panel.cards.values():
        wait_for_jobs(qtbot)
        qtbot.keyClick(card.chart, Qt.Key.Key_End)
    yield CommandId.SHOW_OVERVIEW
    workbench.overview_feature.set_visible(False)


def list_application_widgets(workbench):
    """Returns all widgets, including hidden ones, except those of Qt's file dialogs."""
    file_dialogs = workbench.main_window.findChildren(QFileDialog)
    excluded = {
        widget for dialog in file_dialogs for widget in (dialog, *dialog.findChildren(QWidget))
    }
    return [
        workbench.main_window,
        *(
            widget
            for widget in workbench.main_window.findChildren(QWidget)
            if widget not in excluded
        ),
    ]
