from explorer.services import runs
from explorer.services.session import Session


def test_summaries_of_a_batch_omit_only_absent_and_large_runs(rows, sqlite_database, monkeypatch):
    monkeypatch.setattr(runs, "MAX_SUMMARY_NODES", 5)
    run_ids = [rows.add_run() for _ in range(4)]
    for run_id, step_count in zip(run_ids, (3, 5, 4, 1), strict=True):
        for _ in range(step_count):
            rows.add_step(run_id, "Prompt", TargetLogID=rows.add_prompt_run("1"))
    summaries = runs.load_run_summaries(Session(sqlite_database()), [*run_ids, rows.generate_id()])
    costs = [summary and summary.spend.cost["USD"] for _, summary in summaries]
    assert costs == [3, None, 4, 1, None]
