import json
import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from explorer.common.errors import ExplorerError
from explorer.payloads.recovery_sources import LoopResultSource
from explorer.payloads.sides import PayloadPair, PayloadSide
from explorer.presentation.exports import EXPORT_FORMATS, render_export
from tests.ui.interactions import click_row, find_visible_dialog, submit_file_dialog, wait_for_jobs

TOO_LARGE = {"__omitted": "too-large", "__bytes": 48210, "__limit": 16384}
BEFORE = {"a": 1, "b": 2, "c": {"deep": "Zürich"}, "status": "draft", "old": [1]}
AFTER = {"a": 1, "b": 2, "c": {"deep": "Zürich"}, "status": "sent", "new": "cut \ud83d"}
LEFT_BUTTON = Qt.MouseButton.LeftButton


def create_pair(before=BEFORE, after=AFTER):
    old, new = (
        value if value is None or isinstance(value, str) else json.dumps(value)
        for value in (before, after)
    )
    sides = (
        PayloadSide.from_stored("Input", old),
        PayloadSide.from_stored("Output", new, may_be_omitted=True),
    )
    return PayloadPair(*sides, run_name="Outreach", node_name="Search")


@pytest.fixture
def release_event():
    release_event = threading.Event()
    yield release_event
    release_event.set()


def list_row_texts(pane, tree_view=None):
    tree_view = tree_view or pane.tree_view
    index, texts = tree_view.model().index(0, 0), []
    while index.isValid():
        texts.append(index.data())
        index = tree_view.indexBelow(index)
    return texts


def get_notice_text(pane):
    return "\n".join(
        notice.get_text()
        for notice in (*pane.notice_area.side_notices, pane.notice_area.result_notice)
        if notice.isVisible()
    )


def trigger_menu_action(pane, text):
    next(
        action
        for action in pane.inspector.create_context_menu().actions()
        if action.text().startswith(text)
    ).trigger()


def test_changes_are_counted_and_unchanged_keys_are_folded(qtbot, qtmodeltester, pane, show_pair):
    show_pair(create_pair())
    assert [label.text() for label in pane.header.count_labels] == ["+1", "−1", "~1", "↕0"]
    assert list_row_texts(pane) == [
        "3 unchanged keys",
        'status, changed from "draft" to "sent"',
        "old, removed [1]",
        "[0], removed 1",
        'new, added "cut \\ud83d"',
    ]
    qtmodeltester.check(pane.tree_view.model())
    click_row(qtbot, pane.tree_view, pane.tree_view.model().index(0, 0))
    assert list_row_texts(pane)[1:3] == ["a, 1", "b, 2"]
    assert pane.minimumSizeHint().width() <= 420


def test_arrow_click_expands_and_left_key_collapses(qtbot, pane, show_pair):
    show_pair(create_pair({"k": [7]}, None))
    qtbot.mouseClick(pane.tree_view.viewport(), LEFT_BUTTON, pos=QPoint(24, 8))
    wait_for_jobs(qtbot)
    assert list_row_texts(pane) == ["k, [7]", "[0], 7"]
    qtbot.keyClick(pane.tree_view, Qt.Key.Key_Left)
    assert list_row_texts(pane) == ["k, [7]"]


def test_side_by_side_paints_the_same_rows_differently(qtbot, pane, show_pair):
    show_pair(create_pair())
    rows, image = list_row_texts(pane), pane.tree_view.grab().toImage().copy(0, 0, 400, 100)
    qtbot.mouseClick(pane.header.side_by_side_button, LEFT_BUTTON)
    assert list_row_texts(pane) == rows
    assert pane.tree_view.grab().toImage().copy(0, 0, 400, 100) != image


@pytest.mark.parametrize(
    ("after", "expected"),
    [(BEFORE, "No changes"), (None, "Output not recorded"), (TOO_LARGE, "Output omitted")],
)
def test_unchanged_missing_and_omitted_have_distinct_notices(pane, show_pair, after, expected):
    show_pair(create_pair(BEFORE, after))
    states = ("No changes", "Output not recorded", "Output omitted")
    assert [state for state in states if state in get_notice_text(pane)] == [expected]
    assert 'status, "draft"' in list_row_texts(pane)


def test_masked_values_of_two_sources_are_stated_as_not_compared(pane, show_pair):
    show_pair(replace(create_pair(), has_unknown_values=True))
    assert (
        pane.notice_area.masking_notice.isVisible()
        and "not compared" in pane.notice_area.masking_notice.get_text()
    )
    show_pair(create_pair())
    assert not pane.notice_area.masking_notice.isVisible()


def test_recovery_names_its_source_and_persists_across_a_refresh(qtbot, pane, show_pair):
    def recover(pair):
        return replace(
            pair, after=PayloadSide.from_stored("Output", '{"q":2}', source=LoopResultSource(3))
        )

    stored = create_pair({"q": 1}, TOO_LARGE)
    show_pair(stored, recover=recover)
    qtbot.mouseClick(pane.notice_area.side_notices[1].action_button, LEFT_BUTTON)
    wait_for_jobs(qtbot)
    show_pair(stored, recover=recover, preserve_view_state=True)
    assert "the loop's output, at /results/3" in get_notice_text(pane)
    assert list_row_texts(pane) == ["q, changed from 1 to 2"]


def test_recovery_error_is_displayed_in_the_notice(qtbot, pane, show_pair):
    def recover(pair):
        raise ExplorerError("No copy exists.")

    show_pair(create_pair({}, TOO_LARGE), recover=recover)
    qtbot.mouseClick(pane.notice_area.side_notices[1].action_button, LEFT_BUTTON)
    wait_for_jobs(qtbot)
    assert "48,210" in get_notice_text(pane) and "No copy exists." in get_notice_text(pane)


def test_next_and_previous_change_wrap_around(qtbot, pane, show_pair):
    show_pair(create_pair())
    visited = []
    for button in [pane.header.next_button] * 4 + [pane.header.previous_button]:
        qtbot.mouseClick(button, LEFT_BUTTON)
        wait_for_jobs(qtbot)
        visited.append(pane.inspector.path_label.text())
    assert visited == ["/status", "/old", "/new", "/status", "/new"]


def test_find_expands_folded_rows(qtbot, pane, show_pair):
    show_pair(create_pair())
    pane.focus_find_bar()
    qtbot.keyClicks(pane.find_bar.search_input, "RICH")
    qtbot.waitUntil(lambda: pane.inspector.path_label.text() == "/c/deep")
    assert pane.find_bar.status_label.text() == "1 of 1"
    qtbot.keyClick(pane.find_bar.search_input, Qt.Key.Key_Escape)
    assert pane.find_bar.isHidden() and pane.tree_view.hasFocus()


def test_copy_and_history_use_complete_values_and_exact_pointers(qtbot, pane):
    number = "0.10000000000000000001"
    pane.show_payload_pair(lambda: create_pair({"a/b": "w " * 5000}, f'{{"a/b":{number}}}'))
    pane.reveal_pointer("/a~1b")
    wait_for_jobs(qtbot)
    for action, expected in (("Copy value: Input", "w " * 5000), ("Copy path", "/a~1b")):
        trigger_menu_action(pane, action)
        wait_for_jobs(qtbot)
        assert QApplication.clipboard().text() == expected
    pane.tree_view.setFocus()
    qtbot.keyClick(pane.tree_view, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    wait_for_jobs(qtbot)
    assert QApplication.clipboard().text() == number
    with qtbot.waitSignal(pane.history_requested) as signal:
        trigger_menu_action(pane, "History")
    assert signal.args == ["/a~1b"]


def test_slow_load_hides_the_previous_pair_and_can_be_cancelled(
    qtbot, pane, show_pair, release_event
):
    show_pair(create_pair())
    pane.show_payload_pair(lambda: release_event.wait() and create_pair({}, {"late": 1}))
    assert pane.payload_pair is None
    qtbot.waitUntil(pane.progress_bar.isVisible)
    assert list_row_texts(pane) == []
    qtbot.mouseClick(pane.progress_bar.cancel_button, LEFT_BUTTON)
    release_event.set()
    wait_for_jobs(qtbot)
    assert (pane.placeholder.get_text(), list_row_texts(pane)) == ("Cancelled", [])
    qtbot.mouseClick(pane.placeholder.action_button, LEFT_BUTTON)
    wait_for_jobs(qtbot)
    assert list_row_texts(pane) == ["late, added 1"]


def test_stale_result_does_not_replace_a_newer_request(qtbot, pane, show_pair, release_event):
    pane.show_payload_pair(lambda: release_event.wait() and create_pair({}, {"late": 1}))
    show_pair(create_pair({}, {"newer": 1}))
    release_event.set()
    wait_for_jobs(qtbot)
    assert list_row_texts(pane) == ["newer, added 1"]


def test_load_error_is_displayed(qtbot, pane):
    def load():
        raise ExplorerError("The server is unreachable.")

    pane.show_payload_pair(load)
    wait_for_jobs(qtbot)
    assert "The server is unreachable." in pane.placeholder.get_text()


def test_refresh_preserves_expansion_and_selection(qtbot, pane, show_pair):
    show_pair(create_pair())
    pane.reveal_pointer("/c/deep")
    wait_for_jobs(qtbot)
    expanded_rows = list_row_texts(pane)
    with qtbot.assertNotEmitted(pane.tree_view.diff_model.modelReset):
        show_pair(create_pair(), preserve_view_state=True)
    assert list_row_texts(pane) == expanded_rows
    show_pair(create_pair(BEFORE, AFTER | {"more": 1}), preserve_view_state=True)
    assert (list_row_texts(pane)[-1], pane.inspector.path_label.text()) == (
        "more, added 1",
        "/c/deep",
    )


def test_large_pair_is_hosted_in_a_worker_process(qtbot, pane, show_pair, tmp_path):
    items = [{"id": i, "note": f"note {i}"} for i in range(9000)]
    pair = create_pair(items, [*items[:8000], {"id": 8000, "note": "edited"}, *items[8001:]])
    show_pair(pair)
    pane.reveal_pointer("/4321/note")
    wait_for_jobs(qtbot)
    assert pane.tree_view.currentIndex().data() == 'note, "note 4321"'
    pane.select_next_change()
    wait_for_jobs(qtbot)
    assert pane.inspector.path_label.text() == "/8000/note"
    pane.export_diff()
    submit_file_dialog(qtbot, tmp_path / "large.patch")
    assert (tmp_path / "large.patch").read_text() == render_export(pair, "patch")


def test_change_at_max_depth_can_be_selected(qtbot, pane, show_pair):
    show_pair(create_pair(*("[" * 500 + leaf + "]" * 500 for leaf in "12")))
    pane.select_next_change()
    wait_for_jobs(qtbot)
    assert pane.tree_view.current_item.row.pointer == "/0" * 500


@pytest.mark.parametrize("name", EXPORT_FORMATS)
def test_export_writes_the_format_of_the_extension(qtbot, pane, show_pair, tmp_path, name):
    show_pair(create_pair())
    qtbot.mouseClick(pane.header.export_button, LEFT_BUTTON)
    path = tmp_path / f"diff{EXPORT_FORMATS[name].extension}"
    submit_file_dialog(qtbot, path)
    assert path.read_text(encoding="utf-8") == render_export(create_pair(), name)
    assert path.name in pane.status_notice.get_text()


def test_failed_export_shows_the_error_and_leaves_no_file(qtbot, pane, show_pair, tmp_path):
    show_pair(create_pair({}, TOO_LARGE))
    pane.export_diff()
    submit_file_dialog(qtbot, tmp_path / "diff.patch")
    assert "Output omitted" in find_visible_dialog(QMessageBox).text()
    assert not list(tmp_path.iterdir())


def test_raw_value_above_a_limit_can_be_saved(qtbot, pane, show_pair, tmp_path):
    deep = "[" * 20_000 + "]" * 20_000
    show_pair(create_pair("[]", deep))
    assert "500 levels" in pane.placeholder.get_text()
    qtbot.mouseClick(pane.notice_area.side_notices[1].action_button, LEFT_BUTTON)
    submit_file_dialog(qtbot, tmp_path / "raw.json")
    assert (tmp_path / "raw.json").read_text() == deep
