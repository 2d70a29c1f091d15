from PySide6.QtWidgets import QApplication

from tests.ui.interactions import (
    click_button,
    click_node,
    click_row,
    press_keys,
    submit_file_dialog,
)


def open_log(qtbot, workbench, node_id):
    click_node(qtbot, workbench, node_id, double_click=True)
    return workbench.bottom_panel.currentWidget()


def test_prompt_log_supports_raw_view_copy_and_save(
    qtbot, workbench_factory, rows, sqlite_database, tmp_path
):
    long_text = "<h1>word</h1> " * 100_000 + "THE END"
    messages = [{"role": "system", "content": long_text}, {"role": "user", "content": "cut \ud83d"}]
    prompt = rows.add_prompt_run("0.1", Messages=messages)
    step = rows.add_step(rows.add_run(), "Prompt", TargetLogID=prompt)
    tab = open_log(qtbot, workbench_factory(sqlite_database()), step)
    preview = tab.view.preview_browser.toPlainText()
    assert "<h1>word</h1>" in preview and "cut \\ud83d" in preview and "THE END" not in preview

    click_row(qtbot, tab.section_list, tab.section_list.model().index(1, 0))
    assert tab.view.text_view.full_text == long_text
    click_button(qtbot, tab.raw_button)
    assert tab.view.text_view.full_text == rows.get_row(prompt)["Messages"]
    click_button(qtbot, tab.copy_button)
    click_button(qtbot, tab.save_button)
    submit_file_dialog(qtbot, tmp_path / "log.txt")
    assert long_text in QApplication.clipboard().text() == (tmp_path / "log.txt").read_text()
    assert all(text in QApplication.clipboard().text() for text in (step, prompt, "Planner"))


def test_each_node_has_one_tab_and_missing_log_is_reported(
    qtbot, workbench_factory, rows, sqlite_database
):
    run = rows.add_run()
    dangling_step_id, unlinked_step_id = (
        rows.add_step(run, "Actions", TargetLogID=rows.generate_id()),
        rows.add_step(run, "Chat"),
    )
    workbench = workbench_factory(sqlite_database())
    first = open_log(qtbot, workbench, dangling_step_id)
    assert first.placeholder.isVisible() and "Log not found" in first.placeholder.get_text()
    assert (
        "points at no log"
        in open_log(qtbot, workbench, unlinked_step_id).view.preview_browser.toPlainText()
    )
    assert open_log(qtbot, workbench, dangling_step_id) is first


def test_agent_log_navigates_to_its_run_and_adjacent_turns(
    qtbot, workbench_factory, rows, sqlite_database
):
    first = rows.add_run(Message="First answer")
    second = rows.add_run(LastRunID=first)
    child = rows.add_run(ParentRunID=second, Message="Child answer")
    step = rows.add_step(second, "Sub-Agent", TargetLogID=child)
    workbench = workbench_factory(sqlite_database())
    tab = open_log(qtbot, workbench, step)
    assert "Child answer" in tab.view.preview_browser.toPlainText()
    click_button(qtbot, tab.show_in_tree_button)
    assert workbench.workspace.selected_node.id == child

    click_button(qtbot, open_log(qtbot, workbench, second).previous_turn_button)
    tab = workbench.bottom_panel.currentWidget()
    assert workbench.workspace.tree.root.id == first
    assert "First answer" in tab.view.preview_browser.toPlainText()
    assert not tab.previous_turn_button.isEnabled() and tab.next_turn_button.isEnabled()


def test_open_log_shows_the_workflow_result_after_a_refresh(
    qtbot, workbench_factory, rows, pg_database
):
    run_id = rows.add_run(Message="Started.")
    graph_id = rows.add_graph(run_id, Status="In Progress")
    workbench = workbench_factory(pg_database())
    tab = open_log(qtbot, workbench, run_id)
    assert "has not finished" in tab.view.preview_browser.toPlainText()
    rows.add_task(graph_id, "Action", "Write", OutputPayload={"plan": "One table"})
    pg_database.mj_database.insert_new_rows(rows)
    pg_database.mj_database.execute_sql("""UPDATE "Task" SET "Status" = 'Complete'""")
    press_keys(qtbot, "F5")
    preview = tab.view.preview_browser.toPlainText()
    assert "Workflow result: Write" in preview and "has not finished" not in preview


def test_step_error_is_readable_when_its_log_is_not_found(
    qtbot, workbench_factory, rows, sqlite_database
):
    step_id = rows.add_step(
        rows.add_run(), "Actions", TargetLogID=rows.generate_id(), ErrorMessage="Timed out"
    )
    preview = open_log(qtbot, workbench_factory(sqlite_database()), step_id).view.preview_browser
    assert preview.isVisible()
    assert "was not found" in preview.toPlainText() and "Timed out" in preview.toPlainText()


def test_tab_is_titled_after_the_agents_own_prompt(qtbot, workbench_factory, rows, sqlite_database):
    prompt_id = rows.add_prompt_run(
        "0.1", "Template", ChildPromptID=rows.get_or_add_named_row("AIPrompt", "Triage")
    )
    step_id = rows.add_step(rows.add_run(), "Prompt", "Execute", TargetLogID=prompt_id)
    workbench = workbench_factory(sqlite_database())
    for _ in range(2):  # opens the tab, then activates it again
        open_log(qtbot, workbench, step_id)
        assert workbench.bottom_panel.tabText(0) == "Execute · Triage"


def test_copied_log_is_masked(qtbot, workbench_factory, rows, sqlite_database):
    secret = "sk-ant-api03-" + "aB3dE6gH9j" * 5
    run_id = rows.add_run(Message=f"The key is {secret}")
    tab = open_log(qtbot, workbench_factory(sqlite_database()), run_id)
    click_button(qtbot, tab.copy_button)
    assert secret in tab.view.preview_browser.toPlainText()
    assert "The key is" in QApplication.clipboard().text()
    assert secret not in QApplication.clipboard().text()
