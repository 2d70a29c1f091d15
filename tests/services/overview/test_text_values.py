"""Text that DuckDB could reject or order arbitrarily."""

from explorer.domain.overview.filters import OverviewFilter
from explorer.services.overview import queries
from explorer.services.overview.sync import load_snapshot


def test_a_name_with_a_lone_surrogate_matches_nothing(add_priced_run, file_session, period):
    add_priced_run(0, "1")
    snapshot = load_snapshot(file_session(), period)
    for field in ("agent", "model"):  # an invalid byte in an argument decodes to such a name
        overview_filter = OverviewFilter(period, **{field: "Caf\udce9"})
        assert queries.get_run_page(snapshot, overview_filter).runs == []


def test_simultaneous_failures_have_the_example_of_the_highest_id(rows, file_session, period):
    run, columns = rows.add_run(), {"Status": "Failed", "CompletedAt": rows.clock}
    errors = {
        rows.add_step(run, "Actions", ErrorMessage=error, **columns): error
        for error in (f"Timeout after {index} ms" for index in range(20))
    }
    snapshot = load_snapshot(file_session(), period)
    [group] = queries.list_failure_groups(snapshot, OverviewFilter(period), utc=True).groups
    assert group.example == errors[max(errors)]
