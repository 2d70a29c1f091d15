"""The simulated clock and user under which rows are recorded."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from random import Random

from explorer.demo.rows import RowBuilder


@dataclass
class Context:
    """One sequential thread of execution. Each concurrent branch has its own copy."""

    rows: RowBuilder
    now: datetime
    user_id: str
    random: Random

    @classmethod
    def create(cls, rows: RowBuilder, start: datetime, user: str, random: Random) -> "Context":
        """Returns a context for the user named `user`, whose clock is shortly after `start`."""
        context = cls(rows, start.astimezone(UTC), rows.get_or_add_named_row("User", user), random)
        context.advance_clock(3)
        return context

    def fork_branch(self, start: datetime | None = None) -> "Context":
        """Returns a copy with an independent clock, set to `start` or else to `now`."""
        return replace(self, now=start or self.now)

    def advance_clock(self, seconds: float, min_seconds: float = 0) -> datetime:
        """Advances `now` by `seconds` with 15% jitter, or `min_seconds` if more, and returns it."""
        milliseconds = max(seconds * self.random.uniform(850, 1150), min_seconds * 1000)
        self.now += timedelta(milliseconds=round(milliseconds))
        return self.now

    def get_elapsed_ms(self, start: datetime) -> int:
        return (self.now - start) // timedelta(milliseconds=1)


def format_timestamp(timestamp: datetime) -> str:
    """Formats a UTC `timestamp` as JavaScript serializes dates to JSON."""
    return timestamp.isoformat(timespec="milliseconds").replace("+00:00", "Z")
