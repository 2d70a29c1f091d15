"""Scripted actions that reach each feature from whatever state random input has left."""

import time
from dataclasses import replace
from functools import partial
from itertools import islice

from filelock import FileLock
from PySide6.QtWidgets import QApplication

from explorer.common.files import get_settings_directory
from explorer.domain.findings import Finding
from explorer.domain.status import Status
from explorer.services import user_data
from explorer.services.findings import diagnose_run
from explorer.services.prompts import has_prompt
from explorer.services.runs import list_runs
from explorer.services.trees import TreeScope, load_tree
from explorer.ui.commands.ids import CommandId
from explorer.ui.overview.state import NO_CRITERIA, OverviewState
from tests.ui.interactions import close_dialogs

_TIMEOUT_SECONDS = 90
_MAX_LOAD_SECONDS = 3  # a scenario that exceeds it is retried later


def _find_runs_with_findings(session):
    for entry in list_runs(session):
        tree = load_tree(session, entry.node.id, TreeScope.NEAREST_ROOT).tree
        if any(isinstance(result, Finding) for result in diagnose_run(session, tree, tree.root)):
            yield tree.root.id


class ScenarioRunner:
    """A scenario returns whether it reached its feature, which a concurrent write can prevent."""

    def __init__(self, qtbot, workbench, checker, fuzzer, rows):
        self._qtbot, self._workbench, self._workspace = qtbot, workbench, workbench.workspace
        self._checker, self._fuzzer, self._rng = checker, fuzzer, fuzzer.rng
        steps = rows.tables["AIAgentRunStep"]
        self._turn_ids = [step["ID"] for step in steps if step["StepType"] == "Prompt"]
        self._finding_run_ids = [*islice(_find_runs_with_findings(self._workspace.session), 8)]
        self.scenarios = {
            "overview": self._filter_overview,
            "transcript": partial(self._visit_turns, "transcript", CommandId.SHOW_TRANSCRIPT),
            "history": self._traverse_history,
            "prompt diff": partial(self._visit_turns, "prompt diff", CommandId.SHOW_PROMPT_DIFF),
            "bookmarks": self._save_and_list_bookmark,
            "context": partial(self._visit_turns, "context", CommandId.SHOW_CONTEXT),
            "header": partial(self._visit_turns, "header", CommandId.SHOW_TREE),
            "log": partial(self._visit_turns, "log", CommandId.SHOW_LOG),
            "findings": self._open_finding,
        }
        self.unreached_names = set(self.scenarios)

    def run_scenario(self, name):
        close_dialogs(self._qtbot)
        self._workbench.main_window.activateWindow()
        self._fuzzer.open_primary_database()
        connection_runner = self._workbench.connection_controller.job_runner
        self._wait_for_runner(connection_runner)
        if self._fuzzer.is_primary_database_open and self.scenarios[name]():
            self.unreached_names.discard(name)

    def _wait_until(self, is_done, timeout_seconds=_MAX_LOAD_SECONDS):
        """Checks the invariants until `is_done()`. Returns False after `timeout_seconds`."""
        deadline = time.monotonic() + timeout_seconds
        self._checker.check_window()
        while not is_done() and time.monotonic() < deadline:
            self._qtbot.wait(40)
            self._checker.check_window()
        return bool(is_done())

    def _wait_for_runner(self, job_runner):
        assert self._wait_until(lambda: not job_runner.is_busy, _TIMEOUT_SECONDS)

    def _wait_for_content(self, pane_name):
        check_counts = self._checker.check_counts
        initial_count = check_counts[pane_name]
        return self._wait_until(lambda: check_counts[pane_name] > initial_count)

    def _trigger_command(self, command_id):
        self._workbench.command_registry.get_action(command_id).trigger()

    def _open_node(self, node_id):
        self._trigger_command(CommandId.SHOW_RUN)
        self._workspace.navigate_to_node(node_id)
        self._wait_for_runner(self._workspace.tree_load_runner)
        return self._workspace.selected_node and self._workspace.selected_node.id == node_id

    def _visit_turns(self, pane_name, command_id):
        """Displays a turn in the pane, then leaves other turns and runs before they have loaded."""
        if not self._open_node(self._rng.choice(self._turn_ids)):
            return False
        self._trigger_command(command_id)
        is_reached = self._wait_for_content(pane_name)
        for _ in range(3):
            nearby_ids = [node.id for node in self._workspace.tree.nodes if has_prompt(node)]
            self._open_node(
                self._rng.choice(self._rng.choice([nearby_ids, None]) or self._turn_ids)
            )
            self._qtbot.wait(self._rng.choice([1, 20]))
        return is_reached

    def _open_finding(self):
        if not self._open_node(self._rng.choice(self._finding_run_ids)):
            return False
        bar = self._workbench.run_pane.header.findings_row.bar
        self._wait_until(lambda: bar.buttons or bar.label.text() != "Checking…")
        if bar.buttons:
            self._rng.choice(bar.buttons).click()
            return True
        return False

    def _filter_overview(self):
        feature = self._workbench.overview_feature
        feature.store.set_state(OverviewState())
        self._trigger_command(CommandId.SHOW_OVERVIEW)
        self._trigger_command(CommandId.REFRESH)
        self._wait_for_runner(feature.pane.context.sync_runner)
        if not self._wait_for_content("overview"):
            return False
        filter_bar, summary_panel = feature.pane.filter_bar, feature.pane.summary_panel
        for combo_box in self._rng.sample([*filter_bar.name_combos.values()], 2):
            combo_box.activated.emit(self._rng.randrange(combo_box.count()))
            self._wait_for_runner(summary_panel.job_runner)
            combo_box.activated.emit(0)
        filter_bar.flag_buttons["has_failures"].click()
        return self._wait_for_content("overview")

    def _get_location(self):
        overview = self._workbench.overview_feature
        if overview.is_visible:
            return overview.store.state
        return self._workspace.selected_node.id, self._workbench.run_pane.view_tabs.currentIndex()

    def _traverse_history(self):
        """Visits two runs and the Overview in any order, then goes Back and Forward."""
        overview, load_runner = self._workbench.overview_feature, self._workspace.tree_load_runner
        for node_id in self._rng.sample([*self._rng.sample(self._turn_ids, 2), None], 3):
            if node_id is None:
                self._trigger_command(CommandId.SHOW_OVERVIEW)
                criteria = replace(NO_CRITERIA, status=self._rng.choice([*Status]))
                overview.store.set_state(OverviewState(criteria=criteria))
            elif not self._open_node(node_id):
                return False
        initial_location, step_count = self._get_location(), self._rng.randint(1, 2)
        errors = []
        self._workspace.status_message_posted.connect(record_error := errors.append)
        for command_id in (CommandId.GO_BACK, CommandId.GO_FORWARD):
            for _ in range(step_count):
                self._trigger_command(command_id)
                self._qtbot.wait(self._rng.choice([1, 1, 60]))
        self._wait_for_runner(load_runner)
        self._workspace.status_message_posted.disconnect(record_error)
        if errors or (node_id and node_id not in self._workspace.tree):  # a restart or a deletion
            return False
        assert self._get_location() == initial_location
        return True

    def _save_and_list_bookmark(self):
        if not self._open_node(node_id := self._rng.choice(self._turn_ids)):
            return False
        self._trigger_command(CommandId.BOOKMARK_NODE)
        editor, note = QApplication.activeModalWidget(), f"Note {self._rng.getrandbits(32)}"
        editor.note_input.setPlainText(note)
        editor.buttons.accepted.emit()
        assert self._wait_until(lambda: not QApplication.activeModalWidget(), _TIMEOUT_SECONDS)
        self._qtbot.wait(self._rng.choice([1, 400]))  # the second instance writes meanwhile
        connection_key = user_data.get_connection_key(self._workspace.session)
        with FileLock(get_settings_directory() / "bookmarks.json.lock", timeout=_TIMEOUT_SECONDS):
            self._trigger_command(CommandId.SHOW_BOOKMARKS)
            bookmarks = user_data.list_bookmarks(connection_key)
        list_widget = QApplication.activeModalWidget().list
        items = map(list_widget.topLevelItem, range(list_widget.topLevelItemCount()))
        displayed_rows = [
            (item.text(0), item.text(1), item.text(2).split())
            for item in items
            if not item.text(1).endswith(" filter")
        ]
        assert displayed_rows == [
            (bookmark.node_title, bookmark.run_name, bookmark.note.split())
            for bookmark in bookmarks
        ]
        assert (node_id, note) in [(bookmark.node_id, bookmark.note) for bookmark in bookmarks]
        return any(bookmark.node_title.startswith("Shared") for bookmark in bookmarks)
