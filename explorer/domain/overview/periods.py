"""Time ranges, and the syntax of `--since` and `--until`."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import Enum

from explorer.common.errors import ExplorerError
from explorer.common.text import format_single_line

DAY = timedelta(days=1)
HOUR = timedelta(hours=1)
UNIX_EPOCH = datetime.fromtimestamp(0, UTC)
DEFAULT_PERIOD_DURATION = 7 * DAY
# Bounds are clamped to these, so that a period can be shifted without overflow.
_MIN_BOUND, _MAX_BOUND = UNIX_EPOCH + 2 * DAY, datetime(2999, 1, 1, tzinfo=UTC)
_AGE_PATTERN = re.compile(r"([0-9]{1,7})\s*([mhdw])", re.IGNORECASE)
_AGE_UNITS = {"m": timedelta(minutes=1), "h": HOUR, "d": DAY, "w": 7 * DAY}


class Interval(Enum):
    """The width of a time series' buckets."""

    FIVE_MINUTES = timedelta(minutes=5)
    HOUR = HOUR
    DAY = DAY


@dataclass(frozen=True)
class Period:
    since: datetime  # inclusive
    until: datetime  # exclusive

    @classmethod
    def from_utc_day(cls, day: date) -> "Period":
        midnight = datetime.combine(day, time(), UTC)
        return cls(midnight, midnight + DAY)

    def __contains__(self, timestamp: datetime) -> bool:
        return self.since <= timestamp < self.until

    @property
    def duration(self) -> timedelta:
        return self.until - self.since

    @property
    def previous(self) -> "Period":
        """The period of the same duration that ends where this one starts."""
        return Period(self.since - self.duration, self.since)

    @property
    def default_interval(self) -> Interval:
        """The interval that gives a chart a readable number of bars."""
        if self.duration <= 4 * HOUR:
            return Interval.FIVE_MINUTES
        return Interval.HOUR if self.duration <= 3 * DAY else Interval.DAY

    def overlaps(self, other: "Period") -> bool:
        return self.since < other.until and other.since < self.until


def get_hour_number(timestamp: datetime) -> int:
    """Returns the number of whole hours from the Unix epoch to `timestamp`."""
    return (timestamp - UNIX_EPOCH) // HOUR


def get_yesterday(now: datetime, *, utc: bool) -> Period:
    today = now.astimezone(UTC if utc else None).date()
    return _convert_days(today - DAY, today, utc)


def get_last_weekend(now: datetime, *, utc: bool) -> Period:
    """Returns the latest Saturday and Sunday that ended before `now`."""
    today = now.astimezone(UTC if utc else None).date()
    monday = today - today.weekday() * DAY
    return _convert_days(monday - 2 * DAY, monday, utc)


def _convert_days(since: date, until: date, utc: bool) -> Period:
    midnights = (datetime.combine(day, time(), UTC if utc else None) for day in (since, until))
    return Period(*(midnight.astimezone(UTC) for midnight in midnights))


def parse_period(since: str | None, until: str | None, *, utc: bool, now: datetime) -> Period:
    """Parses each bound as an ISO date or time, or as an age before `now` such as `7d`.

    `until` defaults to `now`, and `since` to `DEFAULT_PERIOD_DURATION` before `until`. A bound
    without an offset is in UTC if `utc`, else in local time.
    """
    end = now if until is None else _parse_bound(until, utc, now)
    start = end - DEFAULT_PERIOD_DURATION if since is None else _parse_bound(since, utc, now)
    if start >= end:
        if start <= _MIN_BOUND + DAY or end >= _MAX_BOUND - DAY:  # both may have been clamped
            raise ExplorerError(
                f"The period is empty between {_MIN_BOUND:%Y-%m-%d} and {_MAX_BOUND:%Y-%m-%d}, "
                "which are the limits of the supported dates."
            )
        end_label = "now" if until is None else until
        raise ExplorerError(f"The period is empty: {since} is not before {end_label}.")
    return Period(start, end)


def _parse_bound(text: str, utc: bool, now: datetime) -> datetime:
    if match := _AGE_PATTERN.fullmatch(text.strip()):
        return now - min(int(match[1]) * _AGE_UNITS[match[2].lower()], now - _MIN_BOUND)
    try:
        timestamp = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ExplorerError(
            f"“{format_single_line(text, 80)}” is not a date, a time or an age. "
            "Write it like 2026-11-02, 2026-11-02T09:30, 7d, 12h or 30m."
        ) from None
    is_local = not (timestamp.tzinfo or utc)
    timestamp = min(max(timestamp.replace(tzinfo=timestamp.tzinfo or UTC), _MIN_BOUND), _MAX_BOUND)
    return (timestamp.replace(tzinfo=None) if is_local else timestamp).astimezone(UTC)
