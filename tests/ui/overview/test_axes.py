from datetime import UTC, datetime

import pytest

from explorer.domain.overview.periods import DAY, HOUR, Interval, Period
from explorer.ui.overview import axes
from explorer.ui.widgets import value_ticks


@pytest.mark.parametrize(
    ("ticks", "expected"),
    [
        (value_ticks.list_count_ticks(0), ["0", "1", "2"]),
        (value_ticks.list_count_ticks(3_521), ["0", "2k", "4k"]),
        (value_ticks.list_cost_ticks(0.0042, "USD"), ["$0", "$0.002", "$0.004", "$0.006"]),
        (value_ticks.list_cost_ticks(1.2, "CHF"), ["0 CHF", "0.50 CHF", "1 CHF", "1.50 CHF"]),
        (value_ticks.list_duration_ticks(48), ["0", "20 s", "40 s", "60 s"]),
        (value_ticks.list_duration_ticks(9_000), ["0", "1 h", "2 h", "3 h"]),
    ],
)
def test_value_ticks_are_round_and_have_units(ticks, expected):
    assert [tick.label for tick in ticks] == expected


def test_time_ticks_are_aligned_to_midnight():
    since = datetime(2026, 11, 1, 20, 10, tzinfo=UTC)
    bounds = axes.expand_to_buckets(Period(since, since + DAY), Interval.HOUR, utc=True)
    assert (bounds.since, bounds.duration) == (since.replace(minute=0), 25 * HOUR)
    ticks = axes.list_time_ticks(bounds, Interval.HOUR, 5, utc=True)
    assert [label for _, label in ticks] == ["Mon 2", "06:00", "12:00", "18:00"]
