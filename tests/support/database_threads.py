"""Background threads that mutate rows at random and sample the explorer's connections."""

import random
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

import psycopg

from explorer.database.connect.server import APP_NAME
from explorer.demo.rows import serialize_json

UPDATED_AT_ASSIGNMENT = '"__mj_UpdatedAt" = clock_timestamp()'
TABLE_BY_NODE_KIND = {
    "run": "AIAgentRun",
    "step": "AIAgentRunStep",
    "task": "Task",
    "graph": "Task",
}


def insert_row(connection, rng, table, **columns):
    """Inserts a row with an ID from `rng`, and returns that ID."""
    columns["ID"] = str(UUID(int=rng.getrandbits(128), version=4))
    names = ", ".join(f'"{name}"' for name in columns)
    connection.execute(
        f'INSERT INTO "{table}" ({names}, "__mj_CreatedAt", "__mj_UpdatedAt")'
        f" VALUES ({'%s, ' * len(columns)} now(), now())",
        list(columns.values()),
    )
    return columns["ID"]


class PeriodicDatabaseThread(threading.Thread):
    """Calls `run_iteration` periodically inside a `with` block, reconnecting after a restart."""

    interval_seconds = 0.05

    def __init__(self, mj_database):
        super().__init__(daemon=True)
        self.mj_database, self.iteration_count, self._stop_event = mj_database, 0, threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        assert self.is_alive()
        self._stop_event.set()
        self.join()

    def run(self):
        while not self._stop_event.wait(self.interval_seconds):
            with (
                suppress(psycopg.OperationalError),
                self.mj_database.open_connection() as self.connection,
            ):
                while not self._stop_event.wait(self.interval_seconds):
                    self.run_iteration()
                    self.iteration_count += 1


class ConnectionUsageSampler(PeriodicDatabaseThread):
    max_connection_count = max_idle_in_transaction_seconds = 0
    _previous_pids = frozenset()

    def run_iteration(self):
        activity_rows = self.connection.execute(
            """SELECT pid, CASE WHEN state LIKE 'idle in%%'
                THEN extract(epoch FROM clock_timestamp() - state_change) ELSE 0 END
            FROM pg_stat_activity WHERE application_name = %s AND datname = current_database()""",
            [APP_NAME],
        ).fetchall()
        # A closed connection stays listed briefly, so a PID counts only if two samples have it.
        previous_pids, self._previous_pids = self._previous_pids, {pid for pid, _ in activity_rows}
        self.max_connection_count = max(
            self.max_connection_count, len(previous_pids & self._previous_pids)
        )
        idle_durations = [
            self.max_idle_in_transaction_seconds,
            *(seconds for _, seconds in activity_rows),
        ]
        self.max_idle_in_transaction_seconds = max(idle_durations)


class RandomRowMutator(PeriodicDatabaseThread):
    """Mutates the rows of the open run, with a bias towards the selected node."""

    interval_seconds = 0.08

    def __init__(self, mj_database, seed, workspace):
        super().__init__(mj_database)
        self._rng, self._workspace = random.Random(seed), workspace
        self.is_restart_requested, self.restart_count = False, 0

    def run_iteration(self):
        rng, tree, selected = self._rng, self._workspace.tree, self._workspace.selected_node
        if self.is_restart_requested:
            self.is_restart_requested = False
            self.mj_database.server.stop_server(rng.choice(["fast", "immediate"]))
            time.sleep(rng.random())
            self.mj_database.server.start_server()
            self.restart_count += 1
        elif tree and selected:
            node = selected if rng.random() < 0.4 else rng.choice(tree.nodes)
            mutation_weights = {
                self._set_status: 8,
                self._set_payload: 8,
                self._add_step: 6,
                self._lock_table: 1,
            }
            mutation_weights |= {
                self._set_iterations: 5,
                self._add_run: 1,
                self._reparent_step: 1,
                self._delete_node: 2,
            }
            rng.choices(list(mutation_weights), list(mutation_weights.values()))[0](tree, node)

    def _update_row(self, node, assignments, *values):
        table, row_id = TABLE_BY_NODE_KIND.get(node.kind, "Task"), node.id.partition(":")[0]
        statement = f'UPDATE "{table}" SET {assignments}, {UPDATED_AT_ASSIGNMENT} WHERE "ID" = %s'
        self.connection.execute(statement, [*values, row_id])

    def _insert_row(self, table, **columns):
        insert_row(self.connection, self._rng, table, StartedAt=datetime.now(UTC), **columns)

    def _generate_payload(self):
        size = self._rng.choice([0, 3, 3, 40, 40, 400, 9_000])  # the last needs a worker
        members = [
            {"name": f"member {index}", "due": self._rng.random() < 0.01} for index in range(size)
        ]
        return serialize_json({"count": size, "members": members})

    def _set_status(self, tree, node):
        statuses = ["Running", "In Progress", "Failed", "Completed", "Complete", "Pending"]
        self._update_row(node, '"Status" = %s', self._rng.choice(statuses))
        self._update_row(tree.root, '"Status" = %s', self._rng.choice(statuses[:3]))

    def _set_payload(self, tree, node):
        column = {"run": "FinalPayload", "step": "PayloadAtEnd"}.get(node.kind, "OutputPayload")
        self._update_row(node, f'"{column}" = %s', self._generate_payload())

    def _set_iterations(self, tree, node):
        if loops := [task for task in tree.nodes if task.kind == "task" and task.type == "loop"]:
            iterations = [
                {
                    "index": index,
                    "success": index % 7 > 0,
                    "errorMessage": None if index % 7 else f"Error {index % 3}",
                }
                | {"payloadAtStart": {"count": index}, "payloadAtEnd": {"count": index + 1}}
                for index in range(self._rng.choice([0, 2, 30, 60, 2_100]))
            ]
            configuration = serialize_json({"runtime": {"iterations": iterations}})
            self._update_row(self._rng.choice(loops), '"Configuration" = %s', configuration)

    def _add_step(self, tree, node):
        if run := next(
            (ancestor for ancestor in tree.iterate_to_root(node) if ancestor.kind == "run"), None
        ):
            columns = {"StepNumber": self._rng.randrange(20), "StepType": "Chat"}
            columns |= {"StepName": "Late step", "Status": "Running", "PayloadAtStart": "{}"}
            self._insert_row("AIAgentRunStep", AgentRunID=run.id, **columns)

    def _add_run(self, tree, node):
        self._insert_row("AIAgentRun", Status="Running")

    def _reparent_step(self, tree, node):
        if node.kind == "step":
            steps = [step.id for step in tree.nodes if step.kind == "step"]
            self._update_row(node, '"ParentID" = %s', self._rng.choice(steps))

    def _delete_node(self, tree, node):
        if node.kind in TABLE_BY_NODE_KIND and (node.kind == "step" or self._rng.random() < 0.15):
            self.connection.execute(
                f'DELETE FROM "{TABLE_BY_NODE_KIND[node.kind]}" WHERE "ID" = %s', [node.id]
            )

    def _lock_table(self, tree, node):
        with self.connection.transaction():
            self.connection.execute(f'LOCK "{TABLE_BY_NODE_KIND.get(node.kind, "AIPromptRun")}"')
            time.sleep(0.4)
