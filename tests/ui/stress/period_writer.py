"""Inserts, updates and deletes runs and model calls throughout the Overview's period."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from tests.support.database_threads import (
    UPDATED_AT_ASSIGNMENT,
    PeriodicDatabaseThread,
    insert_row,
)

_MAX_AGE = timedelta(days=8)  # beyond the default period, so that rows enter and leave it


class PeriodWriter(PeriodicDatabaseThread):
    """It changes any model call, but only its own runs: scripted actions need the others."""

    interval_seconds = 0.1

    def __init__(self, mj_database, seed, rows):
        super().__init__(mj_database)
        self._rng = random.Random(f"period {seed}")
        self._ids = {
            table: [row["ID"] for row in rows.tables[table]]
            for table in ("AIAgent", "AIModel", "AIPromptRun")
        }
        self._run_ids = []
        self.mutations = [
            *[self._insert_run, self._insert_call, self._update_run, self._update_call] * 2,
            self._delete_run,
            self._delete_call,
        ]

    def run_iteration(self):
        self.mutations[self.iteration_count % len(self.mutations)]()

    def apply_all_mutations(self):
        """Applies each of `mutations` on the caller's thread, once this one has stopped."""
        with self.mj_database.open_connection() as self.connection:
            for mutate in self.mutations:
                mutate()

    def _choose_time(self):
        return datetime.now(UTC) - _MAX_AGE * self._rng.random() ** 2

    def _choose_cost(self):
        return None if self._rng.random() < 0.2 else Decimal(self._rng.randrange(10**6)) / 10**6

    def _choose_status(self):
        return self._rng.choice(["Completed", "Completed", "Failed", "Running"])

    def _update_row(self, table, row_id, column, value):
        self.connection.execute(
            f'UPDATE "{table}" SET "{column}" = %s, {UPDATED_AT_ASSIGNMENT} WHERE "ID" = %s',
            [value, row_id],
        )

    def _insert_run(self):
        columns = {"AgentID": self._rng.choice(self._ids["AIAgent"])}
        columns |= {"Status": self._choose_status(), "StartedAt": self._choose_time()}
        self._run_ids.append(insert_row(self.connection, self._rng, "AIAgentRun", **columns))

    def _insert_call(self):
        """Inserts a call on any day, and usually a step that links it to a run of any other."""
        rng, started = self._rng, self._choose_time()
        columns = {"ModelID": rng.choice(self._ids["AIModel"]), "RunAt": started}
        columns |= {"Cost": self._choose_cost(), "CostCurrency": rng.choice(["USD", "USD", "EUR"])}
        columns |= {"TokensPrompt": rng.randrange(1, 9_000), "TokensCompletion": rng.randrange(900)}
        call_id = insert_row(self.connection, rng, "AIPromptRun", **columns)
        self._ids["AIPromptRun"].append(call_id)
        if rng.random() < 0.8:
            columns = {"AgentRunID": rng.choice(self._run_ids), "TargetLogID": call_id}
            columns |= {"StepNumber": 1, "StepType": "Prompt", "StepName": "Late call"}
            columns |= {"Status": self._choose_status(), "StartedAt": started}
            insert_row(self.connection, rng, "AIAgentRunStep", **columns)

    def _update_run(self):
        change = self._rng.choice(
            [("Status", self._choose_status()), ("StartedAt", self._choose_time())]
        )
        self._update_row("AIAgentRun", self._rng.choice(self._run_ids), *change)

    def _update_call(self):
        change = self._rng.choice([("Cost", self._choose_cost()), ("RunAt", self._choose_time())])
        self._update_row("AIPromptRun", self._rng.choice(self._ids["AIPromptRun"]), *change)

    def _delete_run(self):
        run_id = self._run_ids.pop(self._rng.randrange(len(self._run_ids)))
        self.connection.execute('DELETE FROM "AIAgentRunStep" WHERE "AgentRunID" = %s', [run_id])
        self.connection.execute('DELETE FROM "AIAgentRun" WHERE "ID" = %s', [run_id])

    def _delete_call(self):
        call_id = self._rng.choice(self._ids["AIPromptRun"])
        self.connection.execute('DELETE FROM "AIPromptRun" WHERE "ID" = %s', [call_id])
