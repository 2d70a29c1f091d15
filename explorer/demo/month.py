"""The month before the recent runs: routine traffic, with four incidents in its last 7 days."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from random import Random

from explorer.common.jobs import report_progress, run_checkpoint
from explorer.demo import configuration
from explorer.demo.association import (
    COMPLAINING_MEMBER,
    EVENTS_LEAD,
    MEMBERSHIP_LEAD,
    SUPPORT_LEAD,
    SYSTEM_USER,
    list_portal_users,
)
from explorer.demo.context import Context
from explorer.demo.definitions import DATABASE_TIMEOUT_ERROR, SEARCH_TIMEOUT_ERROR
from explorer.demo.recent_runs import RECENT_DURATION, build_recent_runs
from explorer.demo.rows import HISTORY_ID_SUFFIX, RowBuilder
from explorer.demo.scenarios import maintenance, routine, support

_DAY_COUNT = 30
_SATURDAY = 5
_QUOTA_DAYS = 6  # since the company search stopped returning hits
# The relative number of runs in each hour of the day.
_OFFICE_HOURS = (0,) * 8 + (4, 9, 10, 8, 3, 7, 9, 8, 6, 2) + (0,) * 6
_MEMBER_HOURS = (1, 0, 0, 0, 0, 1, 3, 6, 9, 12, 12, 10, 9, 10, 11, 9, 8, 6, 5, 5, 4, 3, 2, 1)

_MAILBOX_ERROR = "SMTP 550 5.1.1 The mailbox {} does not exist."
_CARD_ERROR = "The card was declined: insufficient funds."
_MAIL_OUTAGE_ERROR = "SMTP 535 5.7.8 Authentication failed: the relay's password has expired."
_GATEWAY_OUTAGE_ERROR = "Could not reach the payment gateway: certificate has expired."


def build_demo_month(now: datetime) -> RowBuilder:
    """Returns the rows of `build_recent_runs`, plus the month before, in the time zone of `now`."""
    rows = build_recent_runs(now)
    rows.id_suffix = HISTORY_ID_SUFFIX
    month = _Month(rows, now)
    for index in range(_DAY_COUNT + 1):
        report_progress("Generating the demo's month of runs", index, _DAY_COUNT + 1)
        month.record_day(_DAY_COUNT - index)
    month.record_single_runs()
    configuration.add_result_codes(rows)
    rows.set_audit_timestamps()
    return rows


class _Month:
    def __init__(self, rows: RowBuilder, now: datetime) -> None:
        self._rows, self._random = rows, Random(1)
        self._today = now.replace(hour=0, minute=0, second=0, microsecond=0)
        self._cutoff = now - RECENT_DURATION - timedelta(minutes=1)
        self._edit_time = configuration.get_edit_time(now)
        self._portal_users = list_portal_users()

    def record_day(self, days_ago: int) -> None:
        day = self._today - timedelta(days=days_ago)
        is_weekend = day.weekday() >= _SATURDAY
        is_outage = is_weekend and 0 < days_ago < 7
        for start in self._draw_times(day, 18 if is_weekend else 42, _MEMBER_HOURS):
            user = self._random.choice(self._portal_users)
            routine.record_member_question(
                self._create_context(start, user),
                user,
                is_edited=start > self._edit_time,
                error=self._draw_error(DATABASE_TIMEOUT_ERROR, 0.03),
            )
        for start in self._draw_times(day, 7 if is_weekend else 24, _MEMBER_HOURS):
            routine.record_ticket_triage(self._create_context(start))
        for start in self._draw_times(day, 2 if is_weekend else 9, _OFFICE_HOURS):
            routine.record_prospect_research(
                self._create_context(start, self._random.choice((MEMBERSHIP_LEAD, EVENTS_LEAD))),
                is_search_empty=days_ago <= _QUOTA_DAYS,
                error=self._draw_error(SEARCH_TIMEOUT_ERROR, 0.06),
            )
        for start in self._list_times(day, range(6, 22)):
            # One address bounces each day, unless the outage fails it first.
            error = _MAILBOX_ERROR if start.hour == 6 + days_ago % 3 else None
            error = _MAIL_OUTAGE_ERROR if is_outage and start.hour > 8 else error
            routine.record_renewal_reminder(self._create_context(start), error=error)
        for start in self._list_times(day, (0.5, 3.5, 6.5, 9.5, 12.5, 15.5, 18.5, 21.5)):
            error = _CARD_ERROR if start.hour == days_ago % 4 * 3 else None
            error = _GATEWAY_OUTAGE_ERROR if is_outage and start.hour > 11 else error
            routine.record_payment(self._create_context(start), error=error)
        for start in self._list_times(day, [2]):
            maintenance.record_ledger_sync(
                self._create_context(start),
                self._random.randint(25, 60),
                failure_count=2 if day.weekday() > _SATURDAY else 0,  # weekly maintenance
            )
        for start in self._list_times(day, [7.5]):
            support.record_news_digest(self._create_context(start), days_ago + 2)

    def record_single_runs(self) -> None:
        """Records the editor's trial of the edited agent, and the run behind the complaint."""
        trial_context = self._create_context(self._edit_time + timedelta(minutes=1), SUPPORT_LEAD)
        routine.record_member_question(trial_context, self._portal_users[0])
        start = self._today - timedelta(days=3) + timedelta(hours=15.7)
        routine.record_complaint(
            self._create_context(start, COMPLAINING_MEMBER), is_edited=start > self._edit_time
        )

    def _create_context(self, start: datetime, user: str = SYSTEM_USER) -> Context:
        run_checkpoint()
        return Context.create(self._rows, start, user, self._random)

    def _draw_times(
        self, day: datetime, mean_count: int, hour_weights: Sequence[int]
    ) -> Iterator[datetime]:
        count = round(mean_count * self._random.uniform(0.88, 1.12))
        hours = self._random.choices(range(24), hour_weights, k=count)
        return self._list_times(day, sorted(hour + self._random.random() for hour in hours))

    def _list_times(self, day: datetime, hours: Sequence[float]) -> Iterator[datetime]:
        times = (day + timedelta(seconds=round(hour * 3600)) for hour in hours)
        return (start for start in times if start < self._cutoff)

    def _draw_error(self, error: str, probability: float) -> str | None:
        return error if self._random.random() < probability else None
