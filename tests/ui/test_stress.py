"""Fuzzes the whole window while rows change, the server restarts and a second instance runs.

STRESS_STEPS and STRESS_SEEDS (such as 1,2,3) extend the default run. A seed determines the
actions but not the timing, so a failure may need several runs to reproduce.
"""

import gc
import itertools
import multiprocessing
import os
import re
import sys
import threading
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QDialog, QMenu

from explorer.common.jobs import foreground_idle, tune_interpreter
from explorer.database.connect.server import APP_NAME
from explorer.demo.recent_runs import build_recent_runs
from explorer.services.payloads import load_payload_pair
from explorer.services.user_data import get_connection_key, list_bookmarks
from explorer.ui import theme
from explorer.ui.commands.ids import CommandId
from explorer.ui.jobs import JobRunner
from explorer.ui.overview.state import OverviewState
from explorer.ui.shell.runtime import configure_gui_runtime
from explorer.ui.widgets.table_find_bar import TableFindBar
from explorer.ui.widgets.virtual_table import VirtualTable
from tests.support.database_threads import ConnectionUsageSampler, RandomRowMutator
from tests.support.postgres import TemporaryPostgresServer
from tests.ui.interactions import close_dialogs, wait_for_jobs
from tests.ui.stress.fuzzer import UiFuzzer
from tests.ui.stress.invariants import InvariantChecker
from tests.ui.stress.overview_checks import assert_totals_match_database
from tests.ui.stress.period_writer import PeriodWriter
from tests.ui.stress.scenarios import ScenarioRunner
from tests.ui.stress.second_instance import OTHER_CONNECTION, SecondInstance

STEP_COUNT = int(os.environ.get("STRESS_STEPS", "300"))
SEEDS = [int(seed) for seed in os.environ.get("STRESS_SEEDS", "1").split(",")]
STEPS_PER_SCENARIO, MAX_SCENARIO_RETRIES = 30, 10
LOG_SETTINGS = {"log_statement": "all", "log_line_prefix": "%a|", "log_parameter_max_length": 0}


@pytest.fixture
def gui_runtime(qapp):
    owner, switch_interval = QObject(), sys.getswitchinterval()
    thresholds = gc.get_threshold()
    tune_interpreter()
    configure_gui_runtime(owner)
    yield
    foreground_idle.set()
    sys.setswitchinterval(switch_interval)
    gc.set_threshold(*thresholds)
    gc.unfreeze()
    gc.enable()
    theme.apply_theme("light")


@pytest.fixture
def server():
    with TemporaryPostgresServer(LOG_SETTINGS) as server:
        yield server


@pytest.mark.timeout(200 + STEP_COUNT // 4)
@pytest.mark.parametrize("seed", SEEDS)
def test_window_stays_consistent_under_random_input(
    qtbot, server, gui_runtime, workbench_factory, tmp_path, seed
):
    rows = build_recent_runs(datetime.now(UTC))
    mj_database, secondary_database = server.create_database(rows), server.create_database(rows)
    initial_threads = set(threading.enumerate())
    workbench = workbench_factory(mj_database.url)
    workbench.live_run_monitor.poller.min_interval_seconds = 0.05
    workbench.run_list_pane.poller.min_interval_seconds = 0.2
    fuzzer = UiFuzzer(workbench, seed, mj_database.url, secondary_database.url, tmp_path, rows)
    initial_counts = reset_and_count_objects(qtbot, workbench)

    checker = InvariantChecker(workbench)
    scenario_runner = ScenarioRunner(qtbot, workbench, checker, fuzzer, rows)
    scenario_names = itertools.cycle(scenario_runner.scenarios)
    connection_key = get_connection_key(workbench.workspace.session)

    with (
        ConnectionUsageSampler(mj_database) as sampler,
        RandomRowMutator(mj_database, seed, workbench.workspace) as mutator,
        PeriodWriter(mj_database, seed, rows) as period_writer,
        SecondInstance(mj_database.url, connection_key, seed) as second_instance,
    ):
        for step in range(STEP_COUNT):
            mutator.is_restart_requested |= step % 400 == min(100, STEP_COUNT // 4)
            if step % STEPS_PER_SCENARIO == 0:
                scenario_runner.run_scenario(next(scenario_names))
            fuzzer.perform_random_action()
            checker.check_window()
            qtbot.wait(fuzzer.rng.choice([1, 1, 5, 20, 20, 150]))
            checker.check_window()
        for name in [*scenario_runner.scenarios] * MAX_SCENARIO_RETRIES:
            if name in scenario_runner.unreached_names:
                scenario_runner.run_scenario(name)
        qtbot.waitUntil(lambda: bool(second_instance.list_events("kill")), timeout=60_000)
    fuzzer.menu_timer.stop()

    assert not scenario_runner.unreached_names
    assert_second_instance_lost_nothing(second_instance)
    assert period_writer.iteration_count > len(period_writer.mutations)
    assert mutator.restart_count and mutator.iteration_count > 10
    assert 1 < sampler.max_connection_count <= 4 and sampler.max_idle_in_transaction_seconds < 1
    assert_window_reconnects(qtbot, workbench, mj_database)
    assert_overview_matches_database(qtbot, workbench, mj_database, period_writer)
    assert_statements_are_read_only(server.read_log())
    leaked_objects = reset_and_count_objects(qtbot, workbench) - initial_counts
    assert not leaked_objects
    workbench.main_window.close()
    connection_query = "SELECT 1 FROM pg_stat_activity WHERE application_name = %s"
    qtbot.waitUntil(lambda: not server.execute_sql(connection_query, [APP_NAME]))
    qtbot.waitUntil(lambda: set(threading.enumerate()) <= initial_threads)
    assert len(multiprocessing.active_children()) <= 1  # one worker is kept ready


def assert_overview_matches_database(qtbot, workbench, mj_database, period_writer):
    """Refreshes an index that `period_writer` has outdated, so that the sync is incremental."""
    workbench.overview_feature.store.set_state(OverviewState())
    workbench.overview_feature.set_visible(True)
    workbench.reload_data()
    wait_for_jobs(qtbot)
    period_writer.apply_all_mutations()
    workbench.reload_data()
    wait_for_jobs(qtbot)
    assert_totals_match_database(workbench.overview_feature.pane, mj_database)


def assert_second_instance_lost_nothing(second_instance):
    assert not second_instance.list_events("exception")
    assert "clear-index" in second_instance.list_events("command")
    stored_ids = {bookmark.node_id for bookmark in list_bookmarks(OTHER_CONNECTION)}
    assert stored_ids >= set(second_instance.list_events("bookmark")) != set()


def assert_statements_are_read_only(log):
    entry_pattern = rf"^{APP_NAME}\|LOG:  (?:statement|execute [^:]*): (.*(?:\n\t.*)*)"
    messages = re.findall(entry_pattern, log, re.MULTILINE)
    assert len(messages) > STEP_COUNT / 2
    without_literals = (re.sub(r"'[^']*'", "''", message) for message in messages)
    statements = [statement for message in without_literals for statement in message.split(";")]
    write_pattern = r"\b(INSERT|UPDATE|DELETE|MERGE|INTO|SHARE|NEXTVAL|SETVAL)\b"
    for statement in statements:
        assert re.match(r"[\s(]*(SELECT|WITH|SET|SHOW)\b", statement), statement
        assert not re.search(write_pattern, statement, re.IGNORECASE), statement


def assert_window_reconnects(qtbot, workbench, mj_database):
    close_dialogs(qtbot)
    workbench.connection_controller.open_initial_source(mj_database.url, None, None)
    wait_for_jobs(qtbot)
    workspace = workbench.workspace
    if not workbench.run_list_pane.model.entries:  # the restored filter matches no run
        workbench.run_list_pane.filter_bar.reset_filters()
        wait_for_jobs(qtbot)
        workbench.run_list_pane.open_first_run()
        wait_for_jobs(qtbot)
    assert workspace.tree
    displayed_pair = workbench.side_panel.diff_pane.payload_pair
    stored_pair = load_payload_pair(workspace.session, workspace.tree, workspace.selected_node)
    assert displayed_pair == replace(stored_pair, ignore_rules=displayed_pair.ignore_rules)
    assert workbench.banners.offline_notice.isHidden()


def reset_and_count_objects(qtbot, workbench):
    """Closes everything closable, and counts the remaining transient Qt objects by class."""
    workbench.overview_feature.set_visible(True)
    overview_pane = workbench.overview_feature.pane
    for key in overview_pane.tabs:
        overview_pane.context.update_state(tab=key)
    workbench.overview_feature.set_visible(False)
    for command_id in (
        CommandId.SHOW_TRANSCRIPT,
        CommandId.SHOW_CONTEXT,
        CommandId.SHOW_GRAPH,
        CommandId.SHOW_COST,
        CommandId.SHOW_PROMPT_DIFF,
        CommandId.SHOW_LOG,
        CommandId.SHOW_DETAILS,
        CommandId.SHOW_DIFF,
        CommandId.COMPARE_WITH_LAST_SUCCESSFUL_RUN,
    ):  # like the Overview, these panes are created on first use and then kept
        workbench.command_registry.get_action(command_id).trigger()
        wait_for_jobs(qtbot)
    close_dialogs(qtbot)  # without a successful run, the comparison asks for a baseline
    workbench.comparison_feature.run_controller.close_comparison()
    workbench.bottom_panel.close_all_tabs()
    workbench.workspace.status_message_posted.emit(
        "The status bar keeps a timer while it has a message."
    )
    wait_for_jobs(qtbot)
    gc.collect()
    qt_objects = {*QApplication.topLevelWidgets(), *workbench.main_window.findChildren(QObject)}
    for table in workbench.main_window.findChildren(VirtualTable):
        if find_bar := table.findChild(TableFindBar):  # each table creates one on first use
            qt_objects.discard(find_bar._debounce_timer)
    transient_classes = QDialog | QMenu | QAbstractScrollArea | QTimer | JobRunner
    return Counter(
        f"{type(qt_object).__name__} in {type(qt_object.parent()).__name__}"
        for qt_object in qt_objects
        if isinstance(qt_object, transient_classes)
    )
