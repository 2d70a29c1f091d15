from tests.ui.interactions import click_button, click_node, click_row, press_keys


def get_side_texts(workbench):
    return [side.text for side in workbench.side_panel.diff_pane.payload_pair.sides]


def test_pin_persists_after_opening_another_run(qtbot, workbench_factory, rows, sqlite_database):
    older, newer = rows.add_run("Older"), rows.add_run("Newer")
    older_step = rows.add_step(older, "Prompt", "There", PayloadAtStart="3", PayloadAtEnd="4")
    newer_step = rows.add_step(newer, "Prompt", "<i>Here</i>", PayloadAtStart="1", PayloadAtEnd="2")
    workbench = workbench_factory(sqlite_database())
    click_node(qtbot, workbench, newer_step)
    press_keys(qtbot, "Ctrl+P")
    bar = workbench.comparison_feature.node_controller.pinned_node_bar
    assert bar.label.text() == "Pinned: <i>Here</i>" and not bar.side_toggle.isEnabled()

    click_row(
        qtbot, workbench.run_list_pane.view, workbench.run_list_pane.model.find_run_index(older)
    )
    click_node(qtbot, workbench, older_step)
    assert "of Newer" in bar.label.text()
    press_keys(qtbot, "Ctrl+Shift+P")
    assert get_side_texts(workbench) == ["2", "4"] and bar.side_toggle.outputs_button.isChecked()
    click_button(qtbot, bar.side_toggle.inputs_button)
    assert (
        get_side_texts(workbench) == ["1", "3"] and not bar.side_toggle.outputs_button.isChecked()
    )
    click_button(qtbot, bar.unpin_button)
    assert get_side_texts(workbench) == ["3", "4"] and bar.isHidden()


def test_omitted_outputs_are_recovered_in_a_comparison(
    qtbot, workbench_factory, rows, sqlite_database
):
    omitted_marker = {"__omitted": "too-large"}
    iterations = [
        {"index": index, "payloadAtStart": omitted_marker, "payloadAtEnd": omitted_marker}
        for index in range(2)
    ]
    output = {"results": [{"n": 0}, {"n": 1}]}
    loop = rows.add_task(
        rows.add_graph(), "ForEach", runtime={"iterations": iterations}, OutputPayload=output
    )
    workbench = workbench_factory(sqlite_database())
    click_node(qtbot, workbench, f"{loop}:1")
    press_keys(qtbot, "Ctrl+[")
    notice = workbench.side_panel.diff_pane.notice_area.side_notices[1]
    click_button(qtbot, notice.action_button)
    assert get_side_texts(workbench) == ['{"n":0}', '{"n":1}'] and "recovered" in notice.get_text()
    click_button(qtbot, workbench.comparison_feature.diff_presenter.side_toggle.inputs_button)
    click_button(qtbot, notice.action_button)
    assert get_side_texts(workbench) == [None, None] and "No copy" in notice.get_text()


def test_pin_is_cleared_when_database_changes(qtbot, workbench_factory, rows, sqlite_database):
    rows.add_run()
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+P")
    with qtbot.waitSignal(workbench.workspace.database_changed):
        workbench.connection_controller.open_path(sqlite_database.path)
    assert workbench.comparison_feature.node_controller.pinned_node_bar.isHidden()


def test_shortcut_compares_with_previous_iteration(qtbot, workbench_factory, rows, sqlite_database):
    iterations = [
        {"index": index, "payloadAtStart": -index, "payloadAtEnd": index} for index in (0, 1, 3)
    ]
    loop = rows.add_task(rows.add_graph(), "ForEach", runtime={"iterations": iterations})
    workbench = workbench_factory(sqlite_database())
    click_node(qtbot, workbench, f"{loop}:0")
    press_keys(qtbot, "Ctrl+[")
    assert "first iteration" in workbench.status_bar.currentMessage()
    click_node(qtbot, workbench, f"{loop}:1")
    press_keys(qtbot, "P")
    assert get_side_texts(workbench) == ["0", "1"]

    click_node(qtbot, workbench, loop)
    view = workbench.bottom_panel.currentWidget().view
    click_row(qtbot, view, view.model().index(2, 0))
    press_keys(qtbot, "P")
    assert workbench.side_panel.diff_pane.header.title_label.text() == "Iteration 2 → iteration 4"
    side_toggle = workbench.comparison_feature.diff_presenter.side_toggle
    click_button(qtbot, side_toggle.inputs_button)
    assert get_side_texts(workbench) == ["-1", "-3"]
    click_button(qtbot, workbench.side_panel.comparison_notice.action_button)
    assert get_side_texts(workbench) == ["-3", "3"] and side_toggle.isHidden()
    workbench.run_list_pane.view.setFocus()
    press_keys(qtbot, "P")
    assert workbench.side_panel.comparison_notice.isHidden()


def test_equal_payloads_name_what_was_compared(qtbot, workbench_factory, rows, sqlite_database):
    run, payloads = rows.add_run(), {"PayloadAtStart": {"a": 1}, "PayloadAtEnd": {"a": 1}}
    logs = [rows.add_prompt_run("1", Messages=[text]) for text in ("one", "two")]
    steps = [rows.add_step(run, "Prompt", TargetLogID=log, **payloads) for log in logs]
    workbench = workbench_factory(sqlite_database())
    click_node(qtbot, workbench, steps[0])
    press_keys(qtbot, "Ctrl+P")
    click_node(qtbot, workbench, steps[1])
    bar = workbench.comparison_feature.node_controller.pinned_node_bar
    click_button(qtbot, bar.side_toggle.inputs_button)
    notice = workbench.side_panel.diff_pane.notice_area.result_notice.get_text()
    assert "payloads (prompt messages and other logs were not compared)" in notice
