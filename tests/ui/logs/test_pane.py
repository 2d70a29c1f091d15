import json

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtWidgets import QApplication

from tests.ui.interactions import click_button, click_node, press_keys, wait_for_jobs

LONG_MESSAGE = json.dumps({"rows": [{"n": number} for number in range(3000)], "last": "needle"})


@pytest.fixture
def step_ids(rows):
    run_id, step_ids = rows.add_run(), []
    for text in ("😀 First needle", LONG_MESSAGE):
        messages = [{"role": "user", "content": text}, {"role": "user", "content": "😀 NEEDLE"}]
        log_id = rows.add_prompt_run("0.1", "Triage", Messages=messages)
        step_ids.append(rows.add_step(run_id, "Prompt", "Triage", TargetLogID=log_id))
    return step_ids


@pytest.fixture
def workbench(workbench_factory, step_ids, sqlite_database):
    return workbench_factory(sqlite_database(), size=(1280, 720))


def find_text(qtbot, text):
    """Presses Ctrl+F, types `text` and Enter, and returns the input that received them."""
    press_keys(qtbot, "Ctrl+F")
    search_input = QApplication.focusWidget()
    qtbot.keyClicks(search_input, text)
    press_keys(qtbot, "Return")
    return search_input


def open_log(qtbot, workbench, node_id):
    click_node(qtbot, workbench, node_id, double_click=True)
    return workbench.bottom_panel.currentWidget()


def test_log_pane_follows_the_selection_only_while_visible(qtbot, workbench, step_ids):
    pane = workbench.side_panel.log_pane
    click_node(qtbot, workbench, step_ids[0])
    assert pane.log_tab is None
    press_keys(qtbot, "Ctrl+J")
    tab = pane.log_tab
    assert "First needle" in tab.view.preview_browser.toPlainText()
    assert tab.section_combo.isVisible() and not tab.section_list.isVisible()
    click_node(qtbot, workbench, step_ids[1])
    assert '"rows"' in tab.view.preview_browser.toPlainText()
    press_keys(qtbot, "Ctrl+D")
    click_node(qtbot, workbench, step_ids[0])
    assert tab.log is None
    press_keys(qtbot, "Ctrl+J")
    assert tab.log.node.id == step_ids[0] and workbench.bottom_panel.isHidden()


def test_tabs_have_turn_numbers_and_can_be_maximized(qtbot, workbench, step_ids):
    panel = workbench.bottom_panel
    for step_id in step_ids:
        open_log(qtbot, workbench, step_id)
    assert [panel.tabText(0), panel.tabText(1)] == ["Turn 1 · Triage", "Turn 2 · Triage"]
    original_size = panel.size()
    for restoring_keys in ("Ctrl+Shift+M", "Ctrl+D"):
        click_button(qtbot, panel.maximize_button)
        assert panel.size() == workbench.size()
        press_keys(qtbot, restoring_keys)
        assert panel.size() == original_size
    press_keys(qtbot, "Ctrl+Shift+M")
    panel.close_all_tabs()
    assert workbench.tree_pane.isVisible() and workbench.side_panel.isVisible()


def test_find_in_a_log_reaches_truncated_text_and_the_preview(qtbot, workbench, step_ids):
    tab = open_log(qtbot, workbench, step_ids[1])
    tab.setFocus()
    view = tab.view
    assert find_text(qtbot, "needle") is view.find_bar.search_input
    assert view.find_bar.status_label.text() == "1 of 2"
    assert view.text_view.isVisible() and view.text_view.textCursor().selectedText() == "needle"
    press_keys(qtbot, "Return")
    preview = view.preview_browser
    assert preview.isVisible() and preview.textCursor().selectedText() == "NEEDLE"
    press_keys(qtbot, "Esc")
    assert preview.hasFocus() and view.find_bar.isHidden()


def test_find_uses_the_focused_pane(qtbot, workbench, step_ids):
    side_panel = workbench.side_panel
    click_node(qtbot, workbench, step_ids[0])
    for pane, expected_input in (
        (workbench.run_list_pane, workbench.run_list_pane.filter_bar.search_input),
        (workbench.tree_pane, workbench.tree_pane.filter_input),
        (side_panel.tabs, side_panel.diff_pane.find_bar.search_input),
    ):
        pane.setFocus()
        press_keys(qtbot, "Ctrl+F")
        assert QApplication.focusWidget() is expected_input
    press_keys(qtbot, "Ctrl+I")
    find_text(qtbot, step_ids[0])
    assert (
        side_panel.details_tab.pane.view.preview_browser.textCursor().selectedText() == step_ids[0]
    )

    press_keys(qtbot, "Ctrl+Shift+F")
    results_tab = workbench.bottom_panel.currentWidget()
    results_tab.query_input.setText("needle")
    results_tab.run_query()
    wait_for_jobs(qtbot)
    table = results_tab.table
    table.setFocus()
    find_text(qtbot, "first")
    qtbot.waitUntil(lambda: table.currentIndex().isValid())
    assert "First" in table.items[table.currentIndex().row()].hit.prefix


def test_json_folds_in_the_preview_and_in_the_full_text(qtbot, workbench, step_ids):
    view = open_log(qtbot, workbench, step_ids[1]).view
    folded_text = '{\n  "rows": [ … ],\n  "last": "needle"\n}'
    assert 'href="#0:2"' in view.preview_browser.toHtml()
    view.preview_browser.anchorClicked.emit(QUrl("#0:2"))
    assert folded_text in view.preview_browser.toPlainText()

    view.show_section(0)
    text_view = view.text_view
    unfolded_text = text_view.toPlainText()
    line_rect = text_view.cursorRect(text_view.document().find('"rows"'))
    icon_point = QPoint(8, line_rect.center().y())
    for expected in (folded_text, unfolded_text[:1000]):
        qtbot.mouseClick(text_view.viewport(), Qt.MouseButton.LeftButton, pos=icon_point)
        assert text_view.toPlainText()[:1000] == expected


def test_pasted_log_id_selects_its_step_and_a_failed_lookup_keeps_the_run(
    qtbot, workbench, step_ids, rows
):
    def paste_id(row_id):
        QApplication.clipboard().setText(row_id)
        press_keys(qtbot, "Ctrl+K")
        press_keys(qtbot, "Ctrl+V")

    paste_id(rows.get_row(step_ids[1])["TargetLogID"])
    assert workbench.workspace.selected_node.id == step_ids[1]
    unknown_id = rows.generate_id()
    paste_id(unknown_id)
    notice = workbench.run_pane.open_error_notice
    assert notice.isVisible() and unknown_id in notice.get_text()
    assert workbench.workspace.selected_node.id == step_ids[1] and workbench.tree_pane.isVisible()
