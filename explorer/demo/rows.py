"""Builds rows in MJ's schema, for the demo, the tests and the benchmarks."""

import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from explorer.domain.schema import TABLES

Row = dict[str, Any]

DEFAULT_START_TIME = datetime(2026, 11, 2, 9, tzinfo=UTC)
HISTORY_ID_SUFFIX = "a0c7"  # identifies the rows that only the demo's month has
_JSON_TYPES = (dict, list)
_JSON_ENCODER = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False)
_ROW_INTERVAL = timedelta(seconds=1)
_DEFAULT_DURATION = timedelta(seconds=0.5)
_UNFINISHED_STATUSES = {"Running", "In Progress", "Paused"}
_UNSTARTED_STATUSES = {"Pending", "Deferred", "Skipped", "Blocked"}


def serialize_json(value: object) -> str:
    """Serializes `value` as compact JSON. A lone surrogate is escaped, as in JavaScript."""
    return _JSON_ENCODER.encode(value).encode(errors="backslashreplace").decode()


class RowBuilder:
    """Each method adds a row and returns its ID. Any column can be passed as a keyword.

    Dicts and lists become JSON text, and decimals may be strings. By default a row is completed
    and starts one second after the previous row. Its timestamps and `Success` follow `Status`.
    """

    def __init__(self, seed: int = 0, start_time: datetime = DEFAULT_START_TIME) -> None:
        self.tables: dict[str, list[Row]] = {name: [] for name in TABLES}
        self.clock = start_time
        self.start_time = start_time
        self.id_suffix = ""  # replaces the end of each generated ID
        self._random = random.Random(seed)
        self._rows_by_id: dict[str, Row] = {}
        self._ids_by_name: dict[tuple[str, str], str] = {}
        self._child_counts: dict[str, int] = {}

    def generate_id(self) -> str:
        row_id = str(UUID(int=self._random.getrandbits(128), version=4))
        return row_id[: len(row_id) - len(self.id_suffix)] + self.id_suffix

    def get_timestamp(self, seconds: float) -> datetime:
        return self.start_time + timedelta(seconds=seconds)

    def get_row(self, row_id: str) -> Row:
        return self._rows_by_id[row_id]

    def add_row(self, table: str, **columns: Any) -> str:
        row: Row = {"ID": columns.get("ID") or self.generate_id()}
        if "__mj_CreatedAt" in TABLES[table].columns:
            row["__mj_CreatedAt"] = self.clock
            if "__mj_UpdatedAt" in TABLES[table].columns:
                row["__mj_UpdatedAt"] = self.clock
        self.tables[table].append(row)
        self._rows_by_id[row["ID"]] = row
        self.update_row(row["ID"], **columns)
        return str(row["ID"])

    def update_row(self, row_id: str, **columns: Any) -> None:
        row = self._rows_by_id[row_id]
        for name, value in columns.items():
            row[name] = serialize_json(value) if isinstance(value, _JSON_TYPES) else value

    def get_or_add_named_row(self, table: str, name: str) -> str:
        """Returns the ID of the row of `table` with this `name`, adding it on first use."""
        if (table, name) not in self._ids_by_name:
            self._ids_by_name[table, name] = self.add_row(table, Name=name)
        return self._ids_by_name[table, name]

    def add_run(self, agent_name: str = "Planner", **columns: Any) -> str:
        defaults = {
            "AgentID": self.get_or_add_named_row("AIAgent", agent_name),
            **self._get_status_columns(columns),
        }
        return self.add_row("AIAgentRun", **defaults | columns)

    def add_step(self, run_id: str, step_type: str, name: str = "", **columns: Any) -> str:
        defaults = {"AgentRunID": run_id, "StepType": step_type, "StepName": name or step_type}
        status_defaults = {
            "StepNumber": self._allocate_child_number(run_id),
            **self._get_status_columns(columns),
        }
        return self.add_row("AIAgentRunStep", **defaults | status_defaults | columns)

    def add_graph(self, run_id: str | None = None, name: str = "Workflow", **columns: Any) -> str:
        """Adds a workflow's parent task and, if `run_id` is set, that run's `TaskGraph` step."""
        defaults = {"Name": name, "AgentRunID": run_id, "InputPayload": {"continuation": "message"}}
        graph_id = self._add_task_row(defaults | columns)
        if run_id:
            self.add_step(
                run_id, "TaskGraph", OutputData={"submitted": True, "parentTaskID": graph_id}
            )
        return graph_id

    def add_task(
        self,
        graph_id: str,
        step_type: str,
        name: str = "",
        runtime: Row | None = None,
        **columns: Any,
    ) -> str:
        """Adds a task. A dict `Configuration` is merged into the default; a string replaces it."""
        configuration: Row = {"sequence": self._allocate_child_number(graph_id)}
        if runtime is not None:
            configuration["runtime"] = runtime
        if isinstance(columns.get("Configuration"), dict):
            configuration |= columns.pop("Configuration")
        defaults = {"ParentID": graph_id, "StepType": step_type, "Name": name or step_type}
        return self._add_task_row(defaults | {"Configuration": configuration} | columns)

    def add_edge(self, task_id: str, prerequisite_id: str, **columns: Any) -> str:
        defaults = {
            "TaskID": task_id,
            "DependsOnTaskID": prerequisite_id,
            "DependencyType": "Prerequisite",
        }
        return self.add_row("TaskDependency", **defaults | {"Priority": 0, "Sequence": 0} | columns)

    def add_prompt_run(
        self, cost: str | Decimal | None, name: str = "Summarise", **columns: Any
    ) -> str:
        defaults = {
            "PromptID": self.get_or_add_named_row("AIPrompt", name),
            "ModelID": columns.get("ModelID") or self.get_or_add_named_row("AIModel", "Model A"),
            "VendorID": columns.get("VendorID")
            or self.get_or_add_named_row("AIVendor", "Vendor A"),
            "RunType": "Single",
            "Cost": cost,
            "TotalCost": cost or "0",
            **self._get_status_columns(columns, start_column="RunAt"),
        }
        return self.add_row("AIPromptRun", **defaults | columns)

    def add_action_log(self, name: str = "Web Search", **columns: Any) -> str:
        started_at = self._advance_clock(columns.get("StartedAt"))
        defaults = {"ActionID": self.get_or_add_named_row("Action", name), "StartedAt": started_at}
        return self.add_row(
            "ActionExecutionLog", **defaults | {"EndedAt": started_at + _DEFAULT_DURATION} | columns
        )

    def set_audit_timestamps(self) -> None:
        """Sets `__mj_CreatedAt` and `__mj_UpdatedAt` from each started row's own timestamps."""
        for row in self._rows_by_id.values():
            if start := row.get("StartedAt") or row.get("RunAt"):
                row["__mj_CreatedAt"] = start
                row["__mj_UpdatedAt"] = row.get("CompletedAt") or row.get("EndedAt") or start

    def _add_task_row(self, columns: Row) -> str:
        defaults = self._get_status_columns(columns, default_status="Complete")
        del defaults["Success"]
        if defaults["Status"] in _UNSTARTED_STATUSES:
            defaults["StartedAt"] = None
        return self.add_row(
            "Task",
            **{"TypeID": self.get_or_add_named_row("TaskType", "AI Workflow")} | defaults | columns,
        )

    def _get_status_columns(
        self, columns: Row, start_column: str = "StartedAt", default_status: str = "Completed"
    ) -> Row:
        status = columns.get("Status", default_status)
        started_at = self._advance_clock(columns.get(start_column))
        has_ended = status not in _UNFINISHED_STATUSES and status not in _UNSTARTED_STATUSES
        return {
            "Status": status,
            "Success": status not in ("Failed", "Cancelled") if has_ended else None,
            start_column: started_at,
            "CompletedAt": started_at + _DEFAULT_DURATION if has_ended else None,
        }

    def _advance_clock(self, timestamp: datetime | None) -> datetime:
        self.clock += _ROW_INTERVAL
        return timestamp or self.clock

    def _allocate_child_number(self, parent_id: str) -> int:
        self._child_counts[parent_id] = self._child_counts.get(parent_id, 0) + 1
        return self._child_counts[parent_id]
