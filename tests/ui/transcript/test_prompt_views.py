import re

from PySide6.QtCore import Qt

from explorer.ui.transcript.prompt_cards import STATE_KEY
from tests.support.turns import SYSTEM, add_action_step, add_turn, build_message
from tests.ui.interactions import click_button, click_node, press_keys, wait_for_jobs


def open_prompt_diff(qtbot, workbench, node_id):
    click_node(qtbot, workbench, node_id)
    press_keys(qtbot, "Ctrl+Shift+D")
    return workbench.transcript_feature.prompt_tab.pane


def list_highlights(pane):
    return [
        (paragraph.sign, paragraph.text[start:end].strip())
        for card in pane.content.cards
        for paragraph in card.paragraphs
        for start, end in paragraph.highlights
        if paragraph.sign
    ]


def test_prompt_diff_highlights_words_and_folds_the_state(qtbot, agent_run, open_agent_run):
    workbench = open_agent_run()
    pane = open_prompt_diff(qtbot, workbench, agent_run.turns[1])
    assert pane.headline_label.text() == "Messages: 1 added, 1 changed, 1 unchanged."
    assert pane.content.cards[0].paragraphs[1].text == "Temperature: unset → 0.5"
    assert list_highlights(pane) == [("−", "brief"), ("+", "thorough")]
    view = pane.browser.view
    assert view.outline.keys[view.indexes[-1]] == STATE_KEY and view.is_folded(view.indexes[-1])
    click_node(qtbot, workbench, agent_run.action)
    assert pane.browser.placeholder.isVisible() and pane.content is None


def test_purged_prompt_is_unknown_and_not_unchanged(qtbot, rows, agent_run, open_agent_run):
    turn = add_turn(rows, agent_run.id, step={"TargetLogID": rows.generate_id()})
    pane = open_prompt_diff(qtbot, open_agent_run(), turn)
    assert "cannot be compared" in pane.headline_label.text()
    assert pane.browser.placeholder.get_text() == "Differences unknown"


def test_pinned_prompt_is_compared_across_runs(qtbot, rows, agent_run, open_agent_run):
    other_turn = add_turn(
        rows, rows.add_run("Other"), [SYSTEM, build_message("user", "Who renewed?")]
    )
    workbench = open_agent_run()
    pane = open_prompt_diff(qtbot, workbench, agent_run.turns[0])
    press_keys(qtbot, "Ctrl+P")
    workbench.workspace.open_run(other_turn)
    wait_for_jobs(qtbot)
    click_button(qtbot, pane.pin_button)
    start_pattern = r"\([\d-]{10} [\d:]{8} \S+\)"
    assert pane.isVisible() and re.fullmatch(
        f"Turn 1 of Planner {start_pattern} → Turn 1 of Other {start_pattern}",
        pane.title_label.text(),
    )
    assert list_highlights(pane) == [("−", "lapsed"), ("+", "renewed")]
    click_button(qtbot, workbench.side_panel.comparison_notice.action_button)
    assert pane.title_label.text() == "Turn 1 of Other"


def test_run_comparison_opens_the_prompt_diff(qtbot, rows, agent_run, open_agent_run):
    later_run = rows.add_run()
    add_turn(rows, later_run, [SYSTEM, build_message("user", "Who renewed?")])
    add_action_step(rows, later_run, "Search", {"q": "renewal"})
    add_turn(rows, later_run)
    workbench = open_agent_run()
    workbench.workspace.open_run(later_run)
    wait_for_jobs(qtbot)
    press_keys(qtbot, "Ctrl+Shift+R")
    table = workbench.run_pane.view_tabs.currentWidget().divergence_table
    table.row_selected.emit([divergence.aspect for divergence in table.divergences].index("prompt"))
    wait_for_jobs(qtbot)
    pane = workbench.transcript_feature.prompt_tab.pane
    assert pane.isVisible() and list_highlights(pane) == [("−", "lapsed"), ("+", "renewed")]


def test_context_chart_opens_the_largest_message(qtbot, rows, agent_run, open_agent_run):
    call = rows.get_row(rows.get_row(agent_run.turns[1])["TargetLogID"])
    rows.add_row(
        "AIModelVendor", ModelID=call["ModelID"], VendorID=call["VendorID"], MaxInputTokens=10_000
    )
    add_turn(rows, agent_run.id, ValidationAttemptCount=2)
    workbench = open_agent_run()
    press_keys(qtbot, "Ctrl+5")
    pane = workbench.transcript_feature.context_tab.pane
    assert [pane.table.get_cell_text(1, column) for column in (2, 3, 4)] == [
        "8,000",
        "2,000",
        "10,000",
    ]
    assert pane.table.get_cell_text(
        2, 2
    ) == "unknown" and "sums 2 calls" in pane.table.get_cell_tooltip(2, 2)
    assert (
        "80% of the model's limit" in pane.note_label.text()
        and "estimate" in pane.note_label.text()
    )
    assert pane.limit_checkbox.isChecked()
    qtbot.mouseClick(
        pane.chart, Qt.MouseButton.LeftButton, pos=pane.chart.get_slot(1).center().toPoint()
    )
    wait_for_jobs(qtbot)
    assert workbench.workspace.selected_node.id == agent_run.turns[1]
    text_view = workbench.transcript_feature.prompt_tab.pane.browser.text_page.text_view
    assert (
        text_view.isVisible() and text_view.full_text == f"Action results:\n{agent_run.result_text}"
    )
