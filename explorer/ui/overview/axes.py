"""The ranges, ticks and labels of the charts' time axis."""

import math
from datetime import UTC, datetime, timedelta

from explorer.domain.overview.periods import DAY, HOUR, Interval, Period
from explorer.presentation import formatting

_MINUTE = timedelta(minutes=1)
_TIME_STEPS = [count * _MINUTE for count in (5, 10, 15, 30)] + [
    count * HOUR for count in (1, 2, 3, 6, 12, 24)
]


def expand_to_buckets(period: Period, interval: Interval, *, utc: bool) -> Period:
    """Returns the smallest period of whole buckets that contains `period`."""
    last_start = _floor_time(period.until - timedelta.resolution, interval, utc)
    return Period(
        _floor_time(period.since, interval, utc),
        _floor_time(last_start + 1.5 * interval.value, interval, utc),  # a day has 23 to 25 hours
    )


def clamp_period(period: Period, bounds: Period) -> Period:
    return Period(max(period.since, bounds.since), min(period.until, bounds.until))


def list_time_ticks(
    bounds: Period, interval: Interval, max_count: int, *, utc: bool
) -> list[tuple[datetime, str]]:
    """Returns about `max_count` times with labels: the middles of days, or times of day."""
    min_step = bounds.duration / max(1, max_count)
    step = next((step for step in _TIME_STEPS if step >= max(min_step, interval.value)), None)
    step = step or math.ceil(min_step / DAY) * DAY
    midnight = formatting.convert_to_time_zone(bounds.since, utc=utc).replace(
        hour=0, minute=0, second=0, microsecond=0, tzinfo=UTC if utc else None
    )
    ticks = []
    for index in range(math.ceil((bounds.duration + DAY) / step) + 1):
        time = midnight + index * step + (DAY / 2 if interval is Interval.DAY else timedelta())
        label = f"{time:%H:%M}"
        if interval is Interval.DAY or label == "00:00":
            label = (
                f"{time:%a} {time.day}" if bounds.duration < 16 * DAY else f"{time:%b} {time.day}"
            )
            label = f"{time:%b %Y}" if step > 45 * DAY else label
        if time.astimezone(UTC) in bounds:
            ticks.append((time.astimezone(UTC), label))
    return ticks


def _floor_time(timestamp: datetime, interval: Interval, utc: bool) -> datetime:
    local_time = formatting.convert_to_time_zone(timestamp, utc=utc)
    midnight = local_time.replace(hour=0, minute=0, second=0, microsecond=0)
    if interval is Interval.DAY:
        return midnight if utc else midnight.replace(tzinfo=None).astimezone(UTC)
    bucket_width: timedelta = interval.value
    return timestamp - (local_time - midnight) % bucket_width
