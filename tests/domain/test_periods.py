import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.common.errors import ExplorerError
from explorer.domain.overview.periods import HOUR, parse_period

NOW = datetime(2026, 11, 9, 15, tzinfo=UTC)
BOUNDS = st.one_of(
    st.none(),
    st.text("0129-:+TWZdh ²", max_size=12),
    st.builds("{}{}".format, st.integers(0, 10**7), st.sampled_from("mhdwD")),
    st.tuples(
        st.datetimes().map(datetime.isoformat)
        | st.sampled_from(["0001-01-01T00", "9999-12-31T23"]),
        st.sampled_from(["", "Z", "+23:59", "-23:59"]),
    ).map("".join),
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(BOUNDS, BOUNDS, st.booleans())
def test_any_bounds_give_a_period_with_a_previous_one_or_an_error(since, until, utc):
    try:
        period = parse_period(since, until, utc=utc, now=NOW)
    except ExplorerError as error:
        assert "is not a date" in str(error) or "period is empty" in str(error)
    else:
        assert period.previous.since < period.since < period.until
        assert period.since in period and period.until not in period


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="requires the TZ variable")
def test_local_dates_follow_daylight_saving_time(monkeypatch, request):
    monkeypatch.setenv("TZ", "America/New_York")
    time.tzset()
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    assert parse_period("2026-03-08", "2026-03-09", utc=False, now=NOW).duration == 23 * HOUR
    assert parse_period("2026-11-01", "2026-11-02", utc=False, now=NOW).duration == 25 * HOUR


@pytest.mark.parametrize("utc", [True, False])
@pytest.mark.parametrize(
    "bounds", [("1960-01-01", "1965-01-01"), ("3000-01-01", "3001-01-01"), ("9999w", "9998w")]
)
def test_period_outside_the_supported_dates_names_the_limits(bounds, utc):
    with pytest.raises(ExplorerError, match="between 1970-01-03 and 2999-01-01"):
        parse_period(*bounds, utc=utc, now=NOW)
