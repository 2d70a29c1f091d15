"""Finds who or what started a run or workflow, and the request that this origin recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from explorer.database.connection import Database
from explorer.database.queries.logs import load_records
from explorer.domain.configuration import parse_submitter_id
from explorer.domain.logs import Record
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.stored_json import find_member, parse_or_none
from explorer.domain.transcript.header import Origin, OriginKind, Request, RequestSource
from explorer.domain.tree import MAX_DEPTH, Tree
from explorer.payloads.values import dump_json

_RUN_COLUMNS = (
    "AgentID", "RunName", "UserID", "ParentRunID", "LastRunID", "ConversationID",
    "ConversationDetailID", "ScheduledJobRunID", "TestRunID", "ExternalReferenceID",
    "ContinuationDepth",
)  # fmt: skip
_NESTED_KINDS = (OriginKind.PARENT_AGENT, OriginKind.WORKFLOW_TASK, OriginKind.SUBMITTING_RUN)
_DEFAULT_WORKFLOW_DESCRIPTION = "Orchestrated workflow"  # MJ stores it if there is none


@dataclass(frozen=True)
class _SavedOrigin:
    """The origin of a run file's root. It is saved resolved, because its rows are not the run's."""

    origin: Origin
    request: Request


class OriginReader:
    """Reads the origin of `root` in `tree`. The origin need not be in the tree."""

    def __init__(self, db: Database, tree: Tree, root: Node) -> None:
        self._db, self._tree, self._root = db, tree, root
        self._saved: _SavedOrigin | None = parse_or_none(db.saved_origin, _SavedOrigin)
        self._unreadable_tables: dict[str, None] = {}
        self._is_run = root.kind is NodeKind.RUN
        self._run = self._fetch_run(root.id if self._is_run else None)
        self._user_id = self._run.get("UserID")
        self._request = Request(None)
        self._origin = self._find_run_origin() if self._is_run else self._find_workflow_origin()

    def serialize_origin(self) -> str:
        """Returns the JSON for a run file, which names neither the user nor an outer run."""
        origin = replace(self.load_origin(), user_name=None, user_email=None)
        if origin.kind in _NESTED_KINDS:
            origin = replace(origin, name=None)
        return dump_json(_SavedOrigin(origin, self.load_request()))

    def load_origin(self) -> Origin:
        if self._saved and self._root.id == self._db.saved_root_id:
            return self._saved.origin
        user = self._fetch_record("User", self._user_id, ("Name", "Email"))
        return replace(
            self._origin,
            user_name=user.get("Name"),
            user_email=user.get("Email"),
            conversation_id=self._run.get("ConversationID"),
            external_reference=self._run.get("ExternalReferenceID"),
            unreadable_tables=tuple(self._unreadable_tables),
        )

    def load_request(self) -> Request:
        """Returns the origin's record of the request, for a run whose first turn lacks it."""
        if self._saved and self._root.id == self._db.saved_root_id:
            return self._saved.request
        if self._origin.kind is OriginKind.CHAT:
            return _build_request(self._fetch_chat_message(), RequestSource.CONVERSATION)
        if self._origin.kind is OriginKind.PARENT_AGENT:
            return _build_request(self._fetch_parent_message(), RequestSource.PARENT_STEP)
        return self._request

    def _find_run_origin(self) -> Origin:
        run = self._run
        if not run:
            return Origin(OriginKind.UNKNOWN)
        if task := self._find_task():
            graph = self._fetch_record("Task", task["ParentID"], ("InputPayload", "AgentRunID"))
            self._user_id = self._find_submitter_id(graph) or self._user_id
            self._request = _build_request(task["Description"], RequestSource.TASK_DESCRIPTION)
            return Origin(OriginKind.WORKFLOW_TASK, task["Name"], task["ID"])
        if run["ParentRunID"]:
            parent = self._fetch_run(run["ParentRunID"])
            self._user_id = self._find_topmost_user_id(parent) or self._user_id
            return Origin(OriginKind.PARENT_AGENT, self._fetch_run_name(parent), run["ParentRunID"])
        if run["ContinuationDepth"]:
            return Origin(OriginKind.FINISHED_WORKFLOW)
        if run["LastRunID"] and (request := self._find_answered_request()):
            response = "\n".join(filter(None, [request["Response"], request["ResponseData"]]))
            self._request = _build_request(response, RequestSource.RESPONSE)
            self._user_id = request["ResponseByUserID"] or self._user_id
            return Origin(
                OriginKind.ANSWERED_REQUEST, self._fetch_conversation_name(), run["LastRunID"]
            )
        if run["ScheduledJobRunID"]:
            return self._find_schedule_origin()
        if run["TestRunID"]:
            return Origin(OriginKind.TEST)
        if run["ConversationDetailID"]:
            return Origin(OriginKind.CHAT, self._fetch_conversation_name())
        return Origin(OriginKind.EXTERNAL if run["ExternalReferenceID"] else OriginKind.UNKNOWN)

    def _find_workflow_origin(self) -> Origin:
        columns = ("Description", "InputPayload", "AgentRunID")
        graph = self._fetch_record("Task", self._root.id, columns)
        self._user_id = self._find_submitter_id(graph)
        if graph.get("Description") != _DEFAULT_WORKFLOW_DESCRIPTION:
            self._request = _build_request(graph.get("Description"), RequestSource.TASK_DESCRIPTION)
        if not (run_id := graph.get("AgentRunID")):
            return Origin(OriginKind.UNKNOWN)
        return Origin(
            OriginKind.SUBMITTING_RUN, self._fetch_run_name(self._fetch_run(run_id)), run_id
        )

    def _find_schedule_origin(self) -> Origin:
        job_run_id = self._run["ScheduledJobRunID"]
        job_run = self._fetch_record("ScheduledJobRun", job_run_id, ("ScheduledJobID",))
        job = self._fetch_record(
            "ScheduledJob", job_run.get("ScheduledJobID"), ("Name", "Configuration")
        )
        message = find_member(parse_or_none(job.get("Configuration")), "InitialMessage")
        self._request = _build_request(message, RequestSource.SCHEDULE)
        return Origin(OriginKind.SCHEDULE, job.get("Name"))

    def _find_task(self) -> Record | None:
        """Returns the task that started the run. Only the tree links a run to its loop task."""
        columns = ("ID", "Name", "Description", "ParentID")
        parent = self._tree.get_parent(self._root)
        if parent and parent.kind is NodeKind.ITERATION:
            parent = self._tree.get_parent(parent)
        if parent and parent.kind is NodeKind.TASK:
            return self._fetch_record("Task", parent.id, columns)
        tasks = self._db.fetch_records("Task", columns, "AgentRunID", [self._root.id])
        return next((task for task in tasks if task["ParentID"]), None)

    def _find_answered_request(self) -> Record | None:
        columns = ("Response", "ResponseData", "ResponseByUserID")
        key = self._root.id
        records = self._db.fetch_records("AIAgentRequest", columns, "ResumingAgentRunID", [key])
        return records[0] if records else None

    def _find_submitter_id(self, graph: Record) -> str | None:
        """Returns the user behind a workflow, whose own runs execute as the server's user."""
        if user_id := parse_submitter_id(graph.get("InputPayload")):
            return user_id
        return self._find_topmost_user_id(self._fetch_run(graph.get("AgentRunID")))

    def _find_topmost_user_id(self, run: Record) -> str | None:
        visited_ids: set[str] = set()
        while run and run["ID"] not in visited_ids and len(visited_ids) < MAX_DEPTH:
            visited_ids.add(run["ID"])
            run = self._fetch_run(run["ParentRunID"]) or run
        return run.get("UserID")

    def _fetch_chat_message(self) -> str | None:
        columns = ("ConversationID", "Sequence", "Role", "Message")
        detail = self._fetch_record(
            "ConversationDetail", self._run["ConversationDetailID"], columns
        )
        if detail.get("Role") == "User":
            return detail.get("Message")
        if detail.get("Sequence") is None:
            return None
        table = self._db.get_table("ConversationDetail")
        statement = (
            table.select("ID")
            .where(table["Role"] == "User", table["Sequence"] < detail["Sequence"])
            .order_by(table["Sequence"].desc())
            .limit(1)
        )
        keys = filter(None, [detail["ConversationID"]])
        rows = self._db.fetch_by_keys(statement, table["ConversationID"], keys)
        detail_id = rows[0][0] if rows else None  # a sort that carries `Message` would hold locks
        return self._fetch_record("ConversationDetail", detail_id, ("Message",)).get("Message")

    def _fetch_parent_message(self) -> Any:
        steps = self._db.get_table("AIAgentRunStep")
        statement = steps.select("InputData").where(steps["TargetLogID"] == self._root.id)
        rows = self._db.fetch_by_keys(statement, steps["AgentRunID"], [self._run["ParentRunID"]])
        return find_member(parse_or_none(rows[0][0]), "message") if rows else None

    def _fetch_conversation_name(self) -> str | None:
        conversation = self._fetch_record("Conversation", self._run["ConversationID"], ("Name",))
        return conversation.get("Name")

    def _fetch_run_name(self, run: Record) -> str | None:
        name: str | None = run.get("RunName") or self._tree.rows.names.get(run.get("AgentID"))
        return name or self._fetch_record("AIAgent", run.get("AgentID"), ("Name",)).get("Name")

    def _fetch_run(self, run_id: str | None) -> Record:
        return self._fetch_record("AIAgentRun", run_id, _RUN_COLUMNS)

    def _fetch_record(self, table_name: str, row_id: str | None, columns: Sequence[str]) -> Record:
        """Returns the row `row_id`, or an empty record if there is none."""
        if not row_id:
            return {}
        if not self._db.get_table(table_name).is_readable:
            self._unreadable_tables[table_name] = None
        return load_records(self._db, table_name, [row_id], columns).get(row_id, {})


def list_conversation_run_ids(db: Database, run_id: str) -> list[str]:
    """Returns the top-level runs of the conversation of `run_id`, oldest first.

    Runs without a conversation are chained by `LastRunID`. Any other run or workflow is alone.
    """
    columns = ("ID", "ConversationID", "ParentRunID", "LastRunID")
    run = load_records(db, "AIAgentRun", [run_id], columns).get(run_id)
    if run is None or run["ParentRunID"]:
        return [run_id]
    runs = db.get_table("AIAgentRun")
    statement = (
        runs.select("ID", "LastRunID")
        .where(runs["ParentRunID"].is_(None))
        .order_by(runs["StartedAt"], runs["ID"])
    )
    if conversation_id := run["ConversationID"]:
        rows = db.fetch_by_keys(statement, runs["ConversationID"], [conversation_id])
        return [row[0] for row in rows]
    run_ids, last_run_id = [run_id], run["LastRunID"]
    while last_run_id and last_run_id not in run_ids:
        rows = db.fetch_by_keys(statement, runs["ID"], [last_run_id])
        run_ids[:0] = [row[0] for row in rows]
        last_run_id = rows[0][1] if rows else None
    while True:
        rows = db.fetch_by_keys(statement, runs["LastRunID"], run_ids[-1:])
        if not rows or rows[0][0] in run_ids:
            return run_ids
        run_ids.append(rows[0][0])


def _build_request(text: Any, source: RequestSource) -> Request:
    return Request(text, source) if text and isinstance(text, str) else Request(None)
