"""The dependency and assignment rows of a workflow's tasks."""

from datetime import datetime
from typing import NamedTuple


class Edge(NamedTuple):
    """A `TaskDependency` row: the task `target_id` depends on the task `source_id`."""

    id: str
    source_id: str
    target_id: str
    type: str | None
    condition: str | None
    exclusive_group: str | None
    priority: int | None
    sequence: int | None

    @property
    def is_prerequisite(self) -> bool:
        return self.type in ("Prerequisite", None)

    @property
    def is_conditional(self) -> bool:
        return bool(self.condition or self.exclusive_group)


class Assignment(NamedTuple):
    """The assignee, due date and claim expiry of a task."""

    user_id: str | None
    due_at: datetime | None
    claim_expires_at: datetime | None
    user_name: str | None
