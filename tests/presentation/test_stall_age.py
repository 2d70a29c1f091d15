from datetime import UTC, datetime, timedelta

import pytest

from explorer.domain.stalls import Stall, StallReason
from explorer.presentation.formatting import format_stall_age


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [(0.5, "30.0 s"), (6.2, "6 min"), (59.9, "1 h"), (80, "1 h"), (119, "2 h"), (2800, "2 d")],
)
def test_age_is_rounded_to_its_largest_unit(minutes, expected):
    now = datetime(2026, 11, 2, tzinfo=UTC)
    stall = Stall(StallReason.HEARTBEAT_TIMED_OUT, now - timedelta(minutes=minutes), "")
    assert format_stall_age(stall, now) == f"last heartbeat {expected} ago"
