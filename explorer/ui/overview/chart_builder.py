"""Converts a time series to the bars, ticks and tooltips of each chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median_high

from explorer.common.text import format_single_line
from explorer.domain.overview.filters import Dimension, RunSort
from explorer.domain.overview.periods import Period
from explorer.domain.overview.results import Statistics, TimeBucket, TimeSeries
from explorer.presentation.formatting import format_timedelta
from explorer.presentation.overview.labels import (
    Metric,
    format_bucket,
    format_metric,
    get_metric_value,
)
from explorer.presentation.overview.statistics_output import format_group_name
from explorer.ui.overview import axes
from explorer.ui.overview.bar_chart import Bar, ChartData
from explorer.ui.widgets import value_ticks

SERIES_ROLES = tuple(f"series_{number}" for number in range(1, 7))
OTHER_ROLE, P50_ROLE, P95_ROLE = "series_other", "series_p50", "series_p95"
RUN_SORT_BY_METRIC = {
    Metric.COST: RunSort.COST,
    Metric.RUNS: RunSort.STARTED,
    Metric.FAILURES: RunSort.FAILURES,
    Metric.DURATION: RunSort.DURATION,
}
_MAX_TOOLTIP_GROUPS = 10
_DURATION_OUTLIER_RATIO = 20  # to the median bar


def rank_keys(series: TimeSeries, currency: str) -> list[str | None]:
    """Returns the keys by their shares of the stacked charts, so that few peaks are unnamed."""
    shares = dict.fromkeys(series.keys, 0.0)
    for metric in (Metric.COST, Metric.RUNS, Metric.FAILURES):
        values = [
            (key, get_metric_value(group, metric, currency) or 0)
            for bucket in series.buckets
            for key, group in bucket.groups.items()
        ]
        total = sum(value for _, value in values) or 1
        for key, value in values:
            shares[key] += value / total
    return sorted(shares, key=lambda key: -shares[key])


def assign_colors(keys: Sequence[str | None], known_roles: dict[str, str]) -> dict[str, str]:
    """Returns colour roles for the first names in `keys`.

    A name keeps its role in `known_roles`, unless an earlier entry there needs the same one.
    """
    names = [key for key in keys if key is not None][: len(SERIES_ROLES)]
    names_by_role = {role: name for name, role in reversed(known_roles.items()) if name in names}
    kept_roles = {name: role for role, name in names_by_role.items()}
    free_roles = (role for role in SERIES_ROLES if role not in names_by_role)
    return {name: kept_roles.get(name) or next(free_roles) for name in names}


@dataclass(frozen=True)
class ChartBuilder:
    series: TimeSeries
    period: Period
    pending_periods: Sequence[Period]
    stack_by: Dimension
    roles_by_key: dict[str, str]
    currency: str
    utc: bool

    def build_chart(self, metric: Metric) -> ChartData:
        bars = [self._build_bar(bucket, metric) for bucket in self.series.buckets]
        heights = [sum(value for value, _ in bar.segments) for bar in bars if bar.segments] or [0]
        maximum = max(heights)
        if metric is Metric.COST:
            ticks = value_ticks.list_cost_ticks(maximum, self.currency)
        elif metric is Metric.DURATION:
            # One run that waited days for a person would otherwise flatten every other bar.
            limit = _DURATION_OUTLIER_RATIO * median_high(heights)
            ticks = value_ticks.list_duration_ticks(
                max(height for height in heights if height <= limit)
            )
        else:
            ticks = value_ticks.list_count_ticks(maximum)
        describe_bar = partial(self._describe_bar, metric)
        return ChartData(
            self.period,
            self.series.interval,
            bars,
            ticks,
            describe_bar,
            self.pending_periods,
            self.utc,
        )

    def _get_value(self, statistics: Statistics | None, metric: Metric) -> float:
        return (statistics and get_metric_value(statistics, metric, self.currency)) or 0

    def _build_bar(self, bucket: TimeBucket, metric: Metric) -> Bar:
        if metric is Metric.DURATION:  # percentiles do not add up, so the groups cannot be stacked
            p50 = (
                max(0, bucket.total.duration_p50.total_seconds())
                if bucket.total.duration_p50
                else 0
            )
            segments = [(p50, P50_ROLE), (self._get_value(bucket.total, metric) - p50, P95_ROLE)]
        else:
            segments = [
                (self._get_value(bucket.groups.get(key), metric), role)
                for key, role in self.roles_by_key.items()
            ]
            other_groups = (
                group for key, group in bucket.groups.items() if key not in self.roles_by_key
            )
            segments.append(
                (sum(self._get_value(group, metric) for group in other_groups), OTHER_ROLE)
            )
        is_unknown = metric is Metric.COST and bucket.total.spend.is_cost_unknown
        return Bar(bucket.period, [segment for segment in segments if segment[0] > 0], is_unknown)

    def _describe_bar(self, metric: Metric, index: int) -> str:
        bucket = self.series.buckets[index]
        title = format_bucket(
            bucket.period, axes.clamp_period(bucket.period, self.period), utc=self.utc
        )
        if any(map(bucket.period.overlaps, self.pending_periods)):
            title += " (incomplete)"
        lines = [title, f"{metric.value}: {format_metric(bucket.total, metric)}"]
        if metric is Metric.DURATION and bucket.total.duration_p50 is not None:
            lines.append(f"Duration p50: {format_timedelta(bucket.total.duration_p50)}")
        values = {key: self._get_value(group, metric) for key, group in bucket.groups.items()}
        keys = sorted((key for key in values if values[key]), key=lambda key: -values[key])
        for key in keys[:_MAX_TOOLTIP_GROUPS]:
            name = format_single_line(format_group_name(key, self.stack_by), 60)
            lines.append(f"    {name}: {format_metric(bucket.groups[key], metric)}")
        if len(keys) > _MAX_TOOLTIP_GROUPS:
            lines.append(f"    and {len(keys) - _MAX_TOOLTIP_GROUPS:,} more")
        return "\n".join(lines)
