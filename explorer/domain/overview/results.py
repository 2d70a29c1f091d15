"""The results of queries across runs.

A result's `is_complete` is False while part of its period is not synced: its numbers may change.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from explorer.domain.overview.filters import Dimension
from explorer.domain.overview.periods import DAY, Interval, Period
from explorer.domain.overview.records import RunRecord
from explorer.domain.spend import Spend

NEW_FAILURE_LOOKBACK = 7 * DAY
# With the period's last 24 hours, these days fit in `NEW_FAILURE_LOOKBACK`, so they are synced.
RISING_BASELINE_DAY_COUNT = 6
RISING_MIN_COUNT = 10
RISING_MIN_RATIO = 3


@dataclass(frozen=True)
class Statistics:
    """The runs that started in a period, and the model calls that were made in it.

    For a model, prompt or action, the runs are those that contain it, and `call_count`,
    `failed_call_count` and the durations describe its calls.
    """

    run_count: int
    failed_run_count: int
    failure_count: int  # root causes in those runs
    call_count: int
    failed_call_count: int
    spend: Spend
    duration_p50: timedelta | None  # None if no duration is known
    duration_p95: timedelta | None

    @property
    def run_failure_rate(self) -> float | None:
        return self.failed_run_count / self.run_count if self.run_count else None

    @property
    def call_failure_rate(self) -> float | None:
        return self.failed_call_count / self.call_count if self.call_count else None


@dataclass(frozen=True)
class Totals:
    current: Statistics
    previous: Statistics | None  # of `Period.previous`; None until that is synced
    is_complete: bool


@dataclass(frozen=True)
class TimeBucket:
    """Each run is in one of `groups`, so that they stack: by model, under its `main_model`."""

    period: Period  # a whole interval, which may extend beyond the filter's period
    total: Statistics
    groups: dict[str | None, Statistics]  # None is the key of calls that no node reaches


@dataclass(frozen=True)
class TimeSeries:
    interval: Interval
    buckets: list[TimeBucket]  # oldest first, without empty ones
    keys: list[str | None]  # of all `groups`, highest cost first
    is_complete: bool


@dataclass(frozen=True)
class Breakdown:
    """`unpriced` and `unlinked` are the model calls of the whole filter, not further groups."""

    dimension: Dimension
    # Highest cost first. By agent or user, the calls that no node reaches have the key None.
    groups: dict[str | None, Statistics]
    unpriced: Spend
    unlinked: Spend
    is_complete: bool


@dataclass(frozen=True)
class RunPage:
    runs: list[RunRecord]
    offset: int
    total_count: int
    # The node to open for each of `runs` that has a failure: one of the filter's failure group.
    failed_node_ids: dict[str, str]
    is_complete: bool


class FailedRun(NamedTuple):
    run_id: str
    node_id: str


class FailureRate(NamedTuple):
    """A group's failures in the 24 hours before the period's end, and in the days before them."""

    recent_count: int
    baseline_count: int  # in `RISING_BASELINE_DAY_COUNT` days

    @property
    def baseline_daily_count(self) -> float:
        return self.baseline_count / RISING_BASELINE_DAY_COUNT


@dataclass(frozen=True)
class FailureGroup:
    key: str  # for `OverviewFilter.failure_group`
    fingerprint: str  # empty for failures with no stored error
    example: str  # the newest error
    count: int
    run_count: int
    first_seen: datetime
    last_seen: datetime
    is_new: bool | None  # None until the `NEW_FAILURE_LOOKBACK` before the period is synced
    is_ongoing: bool  # whether `last_seen` is in the period's last 24 hours
    rate: FailureRate | None  # None until its days are synced
    trend: dict[datetime, int]  # failure counts by the start of their bucket, without zeros
    agents: dict[str, int]  # failure counts, highest first
    actions: dict[str, int]
    runs: list[FailedRun]  # the newest only; filter by `key` for all

    @property
    def is_rising(self) -> bool | None:
        if self.rate is None:
            return None
        threshold = max(RISING_MIN_COUNT, RISING_MIN_RATIO * self.rate.baseline_daily_count)
        return self.rate.recent_count >= threshold

    @property
    def message(self) -> str:
        """The error with `#` for the parts that may vary, or as stored if it occurred once."""
        return self.example if self.count == 1 else self.fingerprint


@dataclass(frozen=True)
class FailureGroups:
    groups: list[FailureGroup]  # largest first, up to the requested limit
    group_count: int
    interval: Interval  # of each `trend`
    is_complete: bool
