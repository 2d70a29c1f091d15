import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QCheckBox, QFileDialog

from explorer.ui.transcript import card_cache
from tests.support.turns import add_action_step, add_turn
from tests.ui.interactions import (
    click_button,
    find_visible_dialog,
    press_keys,
    submit_file_dialog,
    wait_for_jobs,
)

LEFT = Qt.MouseButton.LeftButton


def open_transcript(qtbot, workbench):
    press_keys(qtbot, "Ctrl+2")
    return workbench.transcript_feature.transcript_tab.pane


def get_visible_text(view):
    layouts = (view.get_layout(view.indexes[row]) for row in view.row_tops)
    return "\n".join(box.text for layout in layouts for box in layout.boxes)


def get_box_rect(view, row, box_index):
    box = view.get_layout(view.indexes[row]).boxes[box_index]
    return box.rect.translated(view.get_text_origin(row)).toRect()


def test_transcript_is_created_on_first_use_and_shares_the_selection(
    qtbot, agent_run, open_agent_run
):
    workbench = open_agent_run()
    assert not workbench.transcript_feature.transcript_tab.children()
    pane = open_transcript(qtbot, workbench)
    view, workspace = pane.view, workbench.workspace
    assert pane.size() == workbench.transcript_feature.transcript_tab.size()
    for expected in ("Who lapsed?", "Turn 1 → Search", agent_run.markup, "q: renewal", "$0.01"):
        assert expected in get_visible_text(view)
    qtbot.mouseClick(view.viewport(), LEFT, pos=get_box_rect(view, 1, 0).center())
    assert workspace.selected_node.id == agent_run.turns[0]
    press_keys(qtbot, "Left")
    assert "q: renewal" not in get_visible_text(view)
    press_keys(qtbot, "Down")
    assert workspace.selected_node.id == agent_run.turns[1]
    workspace.select_node(workspace.tree[agent_run.action])
    assert view.current_key[1] == agent_run.action and "q: renewal" in get_visible_text(view)
    press_keys(qtbot, "End")
    assert get_visible_text(view).endswith("Two lapsed.")


def test_text_is_selected_across_entries_and_copied(qtbot, agent_run, open_agent_run):
    view = open_transcript(qtbot, open_agent_run()).view
    start, end = get_box_rect(view, 0, 1), get_box_rect(view, 1, 2)
    start_point, end_point = start.topLeft() + QPoint(0, 5), end.bottomRight() - QPoint(0, 5)
    qtbot.mousePress(view.viewport(), LEFT, pos=start_point)
    qtbot.mouseMove(view.viewport(), end_point)
    qtbot.mouseRelease(view.viewport(), LEFT, pos=end_point)
    press_keys(qtbot, "Ctrl+C")
    text = QApplication.clipboard().text()
    assert text.startswith("Who lapsed?\n\nTurn 1") and text.endswith(
        f"Reasoning\n{agent_run.markup}"
    )
    qtbot.mouseDClick(view.viewport(), LEFT, pos=start_point + QPoint(8, 0))
    assert view.get_selected_text() == "Who"


def test_find_reaches_folded_and_clipped_text(qtbot, agent_run, open_agent_run):
    workbench = open_agent_run()
    pane = open_transcript(qtbot, workbench)
    assert "needle" not in get_visible_text(pane.view)
    pane.view.set_folded(1, True)
    press_keys(qtbot, "Ctrl+F")
    qtbot.keyClicks(QApplication.focusWidget(), "NEEDLE")
    press_keys(qtbot, "Return")
    assert pane.browser.find_bar.status_label.text() == "1 of 1"
    assert "needle" in get_visible_text(pane.view)
    assert workbench.workspace.selected_node.id == agent_run.action
    press_keys(qtbot, "Esc")
    press_keys(qtbot, "Space")
    assert pane.browser.text_page.text_view.full_text == agent_run.result_text
    press_keys(qtbot, "Esc")
    assert pane.view.hasFocus()


def test_damaged_rows_degrade_only_their_turn(qtbot, rows, agent_run, open_agent_run):
    add_turn(rows, agent_run.id, step={"TargetLogID": rows.generate_id()})
    add_turn(rows, agent_run.id, reply='{"reasoning": "cut \x1b', step={"OutputData": "{"})
    pane = open_transcript(qtbot, open_agent_run())
    press_keys(qtbot, "End")
    for expected in ("It may have been purged.", "cut \\u001b", "Two lapsed."):
        assert expected in get_visible_text(pane.view)
    assert pane.error_notice.isHidden()


def test_long_loop_starts_folded_and_the_cache_stays_bounded(
    qtbot, rows, agent_run, open_agent_run, monkeypatch
):
    monkeypatch.setattr(card_cache, "_MAX_CHARACTERS", 60_000)
    loop = rows.add_step(agent_run.id, "ForEach", "Each member")
    for number in range(60):
        add_action_step(rows, agent_run.id, "Mail", {"n": number}, "x " * 1_000, {"ParentID": loop})
    pane = open_transcript(qtbot, open_agent_run())
    assert pane.view.get_row_count() == 6
    for keys in ("End", "Up", "Right"):
        press_keys(qtbot, keys)
    assert pane.view.get_row_count() == 66
    for value in range(0, 6_600, 500):
        pane.view.verticalScrollBar().setValue(value)
        wait_for_jobs(qtbot)
        assert pane.cache.character_count <= 60_000
    assert "n: 59" in get_visible_text(pane.view) and pane.view.is_at_end


def test_live_run_is_followed_only_from_the_end(qtbot, rows, mj_database, workbench_factory):
    run = rows.add_run(Status="Running")
    for number in range(20):
        add_action_step(rows, run, "Fetch", {"n": number})
    database = mj_database()
    workbench = workbench_factory(database.url, run=run, size=(1280, 720))
    view = open_transcript(qtbot, workbench).view

    def add_live_step(name):
        row_count = view.get_row_count()
        add_action_step(rows, run, name, {})
        database.insert_new_rows(rows)
        workbench.workspace.reload_run()
        qtbot.waitUntil(lambda: view.get_row_count() > row_count)
        wait_for_jobs(qtbot)

    press_keys(qtbot, "End")
    add_live_step("Newer")
    assert "Action: Newer" in get_visible_text(view)
    press_keys(qtbot, "PgUp")
    row_tops = view.row_tops
    add_live_step("Newest")
    assert view.row_tops == row_tops and "Newest" not in get_visible_text(view)


@pytest.mark.parametrize(("name", "is_masked"), [("out.md", True), ("out.html", False)])
def test_conversation_is_shown_and_exported(
    qtbot, rows, agent_run, open_agent_run, tmp_path, name, is_masked
):
    conversation = rows.get_row(agent_run.id)["ConversationID"]
    later_run = rows.add_run(ConversationID=conversation, Message="Anything else?")
    workbench = open_agent_run()
    pane = open_transcript(qtbot, workbench)
    click_button(qtbot, pane.conversation_button)
    assert pane.status_label.text() == "2 runs"
    pane.view.setFocus()
    press_keys(qtbot, "End")
    assert get_visible_text(pane.view).endswith("Anything else?")
    click_button(qtbot, pane.export_button)
    if not is_masked:
        find_visible_dialog(QFileDialog).findChild(QCheckBox).click()
    submit_file_dialog(qtbot, tmp_path / name)
    text = (tmp_path / name).read_text(encoding="utf-8")
    assert "Anything else?" in text and ("s3cr3tpw" not in text) == is_masked
    qtbot.keyClick(pane.view, Qt.Key.Key_Return)
    wait_for_jobs(qtbot)
    assert workbench.workspace.tree.root.id == later_run
