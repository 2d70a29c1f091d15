"""Queries the usage, the typical runs and the sequence of models and prompts of each agent."""

from collections import defaultdict
from collections.abc import Collection

from explorer.domain.finding_codes import FindingCode
from explorer.domain.overview.filters import Dimension
from explorer.domain.overview.period_comparison import CallUsage, Streak
from explorer.index.columns import decode_timestamp
from explorer.index.selection import Selection

_TOKEN_SUM = " + ".join(
    f"coalesce({kind}_tokens, 0)" for kind in ("input", "output", "cache_read", "cache_write")
)


def query_call_usage(selection: Selection) -> list[CallUsage]:
    """Omits the calls that failed before they were billed."""
    statement = f"""
        SELECT agent, model, currency, count(*), count(cost),
            CASE WHEN NOT bool_or(is_uncounted AND NOT is_unpriced)
                THEN sum({_TOKEN_SUM}) FILTER (NOT is_unpriced) END,
            coalesce(sum(cost), 0)
        FROM calls WHERE cost IS NOT NULL OR is_unpriced GROUP BY 1, 2, 3"""
    return [CallUsage(*row) for row in selection.fetch_rows(statement, "calls")]


def query_run_counts(selection: Selection) -> dict[str | None, int]:
    return dict(selection.fetch_rows("SELECT agent, count(*) FROM runs GROUP BY 1", "runs"))


def query_typical_run_ids(selection: Selection) -> dict[str | None, str]:
    """Returns each agent's run of median cost, among the completed and fully priced if any."""
    statement = """
        SELECT agent, id FROM (
            SELECT agent, id, cost_sort_key FROM runs QUALIFY rank() OVER (
                PARTITION BY agent ORDER BY status != 'completed', partial_reason_bits > 0) = 1)
        QUALIFY row_number() OVER (PARTITION BY agent ORDER BY cost_sort_key, id)
            = (count(*) OVER (PARTITION BY agent) + 1) // 2"""
    return dict(selection.fetch_rows(statement, "runs"))


def query_sample_calls(
    selection: Selection, agent: str, dimension: Dimension, names: Collection[str]
) -> tuple[str | None, str | None]:
    """Returns the run of median cost and the first node among the calls of `agent` to `names`."""
    statement = f"""
        SELECT list(run_id ORDER BY cost, run_id)[(count(*) + 1) // 2],
            arg_min(node_id, (started, node_id))
        FROM (
            SELECT run_id, sum(cost) AS cost, min(started) AS started,
                arg_min(node_id, (started, node_id)) AS node_id
            FROM calls WHERE owner_agent = $owner AND list_contains($names, "{dimension}")
            GROUP BY 1)"""
    rows = selection.fetch_rows(statement, "calls", owner=agent, names=list(names))
    return rows[0] if rows else (None, None)


def query_prompts_by_agent(selection: Selection) -> dict[str, set[str]]:
    statement = """
        SELECT owner_agent, list(DISTINCT prompt) FROM calls
        WHERE owner_agent IS NOT NULL GROUP BY 1"""
    return {agent: set(prompts) for agent, prompts in selection.fetch_rows(statement, "calls")}


def query_streaks(
    selection: Selection, dimension: Dimension, *, is_per_prompt: bool = False
) -> dict[tuple[str, str], list[Streak]]:
    """Returns the streaks of successful calls in time order, by agent and by prompt or "".

    It omits those that used only one name, which need not be sorted.
    """
    scope = "prompt" if is_per_prompt else "''"
    calls = f"""
        (SELECT *, {scope} AS scope, "{dimension}" AS name FROM calls
        WHERE owner_agent IS NOT NULL AND NOT has_failed AND "{dimension}" != '')"""
    statement = f"""
        SELECT owner_agent, scope, any_value(names), count(*), min(started), max(started),
            count_if(run_id IN (SELECT id FROM runs WHERE list_contains(finding_codes, $code)))
        FROM (
            SELECT *, sum(is_first::INTEGER) OVER (
                PARTITION BY owner_agent, scope ORDER BY started, run_id) AS streak_number
            FROM (
                SELECT *, names IS DISTINCT FROM lag(names) OVER (
                    PARTITION BY owner_agent, scope ORDER BY started, run_id) AS is_first
                FROM (
                    SELECT owner_agent, scope, run_id, min(started) AS started,
                        list_sort(list_distinct(list(name))) AS names
                    FROM {calls} SEMI JOIN (
                        SELECT owner_agent, scope FROM {calls} GROUP BY 1, 2
                        HAVING min(name) != max(name)) USING (owner_agent, scope)
                    GROUP BY 1, 2, 3)))
        GROUP BY owner_agent, scope, streak_number ORDER BY streak_number"""
    streaks = defaultdict(list)
    rows = selection.fetch_rows(statement, "calls", "runs", code=FindingCode.MODEL_FAILOVER.value)
    for agent, scope, names, run_count, first_time, last_time, failover_run_count in rows:
        times = decode_timestamp(first_time), decode_timestamp(last_time)
        streaks[agent, scope].append(Streak(names, run_count, *times, failover_run_count))
    return streaks
