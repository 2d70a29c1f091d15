"""The displayed statuses, and the stored values that map to them."""

from enum import StrEnum


class Status(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"
    RUNNING = "running"
    WAITING = "waiting"
    REPLIED = "replied"
    PENDING = "pending"
    SKIPPED = "skipped"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"


ACTIVE_STATUSES = frozenset({Status.RUNNING, Status.WAITING})
UNFINISHED_STATUSES = ACTIVE_STATUSES | {Status.PENDING}
UNSTARTED_STATUSES = frozenset({Status.PENDING, Status.SKIPPED, Status.BLOCKED})

STATUS_BY_STORED_VALUE = {
    "Completed": Status.COMPLETED,
    "Complete": Status.COMPLETED,
    "Failed": Status.FAILED,
    "Running": Status.RUNNING,
    "In Progress": Status.RUNNING,
    "Paused": Status.WAITING,
    "AwaitingFeedback": Status.REPLIED,
    "Pending": Status.PENDING,
    "Deferred": Status.PENDING,
    "Skipped": Status.SKIPPED,
    "Blocked": Status.BLOCKED,
    "Cancelled": Status.CANCELLED,
}
WAITING_CLAIMS = ("__human-notified__", "__waiting__")


def get_status(
    stored_status: str, success: bool | None = None, claimed_by: str | None = None
) -> Status:
    """Returns the status of a row from its `Status`, `Success` and `ClaimedBy` columns."""
    if stored_status == "Completed" and success is False:
        return Status.FAILED
    if stored_status == "Pending" and claimed_by in WAITING_CLAIMS:
        return Status.WAITING
    return STATUS_BY_STORED_VALUE.get(stored_status, Status.UNKNOWN)
