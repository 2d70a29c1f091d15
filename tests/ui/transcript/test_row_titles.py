from tests.support.turns import add_action_step
from tests.ui.interactions import click_button, click_node, press_keys


def get_title(workbench, node_id):
    return workbench.tree_pane.model.find_node_index(node_id).data()


def test_rows_say_what_happened_and_the_filter_finds_it(qtbot, agent_run, open_agent_run):
    workbench = open_agent_run()
    qtbot.waitUntil(lambda: "→" in get_title(workbench, agent_run.action))
    assert [get_title(workbench, turn) for turn in agent_run.turns] == [
        'Turn 1 → Search(q: "renewal")',
        "Turn 2 → final answer",
    ]
    assert get_title(workbench, agent_run.action).startswith('Search(q: "renewal") → row 0')
    press_keys(qtbot, "Ctrl+L")
    qtbot.keyClicks(workbench.tree_pane.filter_input, "final answer")
    qtbot.waitUntil(lambda: "1 of 4" in workbench.tree_pane.notice.get_text())
    assert get_title(workbench, agent_run.turns[1]) == "Turn 2 → final answer"


def test_only_visible_rows_load_and_loading_only_extends_a_title(
    qtbot, rows, agent_run, open_agent_run
):
    actions = [add_action_step(rows, agent_run.id, "Fetch", {"n": n}) for n in range(100)]
    workbench = open_agent_run()
    qtbot.waitUntil(lambda: get_title(workbench, actions[0]) == "Fetch(n: 0) → Done.")
    assert get_title(workbench, actions[-1]) == "Fetch"
    click_node(qtbot, workbench, actions[-1])
    qtbot.waitUntil(lambda: get_title(workbench, actions[-1]) == "Fetch(n: 99) → Done.")
    assert actions[50] not in workbench.tree_pane.model.loaded_titles


def test_filter_reports_unloaded_summaries_and_offers_the_run_search(
    qtbot, rows, agent_run, open_agent_run
):
    for index in range(100):
        add_action_step(rows, agent_run.id, "Fetch", {"ticket": f"TCK-{index}"})
    workbench = open_agent_run()
    pane = workbench.tree_pane
    pane.set_filter_text("TCK-99")
    qtbot.waitUntil(lambda: "unloaded summaries" in pane.notice.get_text())
    assert "0 of 104" in pane.notice.get_text()
    click_button(qtbot, pane.search_run_button)
    assert workbench.bottom_panel.currentWidget().query_input.text() == "TCK-99"
    pane.clear_filters()
    pane.set_node_filter("Actions", lambda node: node.type == "action")
    qtbot.waitUntil(lambda: pane.notice.get_text().endswith("Actions: 101 of 104 nodes"))
    assert not pane.search_run_button.isVisible()
