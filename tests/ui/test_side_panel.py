from tests.support.turns import add_turn
from tests.ui.interactions import click_button, wait_for_jobs


def test_long_error_wraps_and_links_to_its_stack_trace(
    qtbot, workbench_factory, rows, sqlite_database
):
    error = "Refused: " + '{"path":"x"},' * 8 + "\n    at submit (board.js:212)"
    rows.add_step(rows.add_run(), "Actions", Status="Failed", ErrorMessage=error)
    side_panel = workbench_factory(sqlite_database(), size=(1280, 720)).side_panel
    label = side_panel.error_notice.detail_label
    assert label.heightForWidth(label.width()) >= 3 * label.fontMetrics().height()
    assert "board.js" not in label.text()
    click_button(qtbot, side_panel.error_notice.action_button)
    assert "board.js" in side_panel.details_tab.pane.view.preview_browser.toPlainText()


def test_failed_turn_shows_its_endpoint_and_one_payload_notice(
    qtbot, workbench_factory, rows, sqlite_database
):
    add_turn(rows, rows.add_run(), step={"Status": "Failed", "ErrorMessage": "Unauthorized"})
    side_panel = workbench_factory(sqlite_database(), size=(1280, 720)).side_panel
    wait_for_jobs(qtbot)
    assert side_panel.endpoint_label.isVisible()
    assert side_panel.endpoint_label.text() == "Model A at Vendor A"
    assert side_panel.diff_pane.notice_area.isHidden()
    assert side_panel.diff_pane.placeholder.get_text() == (
        "Before and after not recorded\nBefore: No value is stored, which is not the same as an "
        "empty one. After: It failed, and no output was stored."
    )
