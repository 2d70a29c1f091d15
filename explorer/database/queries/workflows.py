"""Queries the dependencies and assignments of workflow tasks."""

from collections.abc import Iterable

from explorer.common.jobs import iterate_with_checkpoints
from explorer.database.connection import Database
from explorer.database.queries import projections
from explorer.domain.workflows import Assignment, Edge


def load_edges(db: Database, task_ids: Iterable[str]) -> list[Edge] | None:
    """Returns the edges whose target is in `task_ids`, or None if the table is unreadable."""
    table = db.get_table("TaskDependency")
    if not (table.has_column("TaskID") and table.has_column("DependsOnTaskID")):
        return None
    columns = "ID DependsOnTaskID TaskID DependencyType Condition ExclusiveGroup Priority Sequence"
    rows = db.fetch_by_keys(table.select(*columns.split()), table["TaskID"], task_ids)
    return sorted(map(Edge._make, iterate_with_checkpoints(rows)))


def load_assignments(db: Database, task_ids: Iterable[str]) -> dict[str, Assignment]:
    """Returns the assignment of each task in `task_ids`, by task ID."""
    table = db.get_table("Task")
    statement = table.select("ID", "UserID", "DueAt", "ClaimExpiresAt")
    rows = db.fetch_by_keys(statement, table["ID"], task_ids)
    user_names = projections.fetch_names(db, ["User"], (row[1] for row in rows))
    return {
        task_id: Assignment(user_id, due_at, claim_expires_at, user_names.get(user_id))
        for task_id, user_id, due_at, claim_expires_at in rows
    }
