"""Detects when an agent switched its model or prompt, and relates recorded edits to agents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import product

from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.overview.period_comparison import (
    AgentChange,
    ChangeKind,
    EditTarget,
    RecordedEdit,
    Streak,
)

MIN_RUNS_PER_SIDE = 2
MIN_WINDOW_RUNS, MAX_WINDOW_RUNS = 3, 30
RUNS_PER_OUTLIER = 6  # one run in this many may contradict a switch, as a failover does
EDIT_DELAY = timedelta(hours=1)  # how long runs may still use the configuration before an edit


def find_switches(kind: ChangeKind, agent: str, streaks: Sequence[Streak]) -> list[AgentChange]:
    """Returns each point at which one name replaces another in nearly all of the nearby runs.

    The more often `streaks` alternate, the more runs on each side must agree.
    """
    window_size = min(max(len(streaks), MIN_WINDOW_RUNS), MAX_WINDOW_RUNS)
    total_count, offset = sum(streak.run_count for streak in streaks), 0
    candidates = []
    for index in iterate_with_checkpoints(range(1, len(streaks))):
        previous, following = streaks[index - 1], streaks[index]
        offset += previous.run_count
        left_count, right_count = min(window_size, offset), min(window_size, total_count - offset)
        if min(left_count, right_count) < MIN_RUNS_PER_SIDE:
            continue
        if kind is ChangeKind.MODEL and previous.is_failover != following.is_failover:
            continue  # the start or the end of an outage
        limit = min(left_count, right_count) // RUNS_PER_OUTLIER
        left, right = range(index - 1, -1, -1), range(index, len(streaks))
        # Where runs vary, no name is prevalent on the left, so no pair of names is tested.
        prevalent_names = [
            name
            for name in previous.names
            if name not in following.names
            and _count_outliers(streaks, left, left_count, name, None, limit) <= limit
        ]
        for before, after in product(prevalent_names, following.names):
            if after in previous.names:
                continue
            left_outliers = _count_outliers(streaks, left, left_count, before, after, limit)
            if left_outliers > limit:
                continue
            right_outliers = _count_outliers(streaks, right, right_count, after, before, limit)
            if right_outliers <= limit:
                times = following.first_time, previous.last_time
                change = AgentChange(kind, agent, times[0], before, after, times[1])
                candidates.append((left_outliers + right_outliers, offset, change))
    # An outlier beside a switch is a second candidate for it. The one with the fewest wins.
    accepted: list[tuple[int, AgentChange]] = []
    for _, offset, change in sorted(candidates, key=lambda candidate: candidate[:2]):
        if not any(
            abs(offset - other_offset) < window_size and _is_same_switch(change, other)
            for other_offset, other in accepted
        ):
            accepted.append((offset, change))
    return [change for _, change in accepted]


def remove_repeated_switches(changes: Iterable[AgentChange]) -> list[AgentChange]:
    """Keeps the first report of a switch that several of an agent's prompts show, oldest first."""
    kept_by_agent: dict[tuple[str, ChangeKind], list[AgentChange]] = {}
    for change in sorted(changes, key=_get_sort_key):
        kept = kept_by_agent.setdefault((change.agent, change.kind), [])
        related = (other for other in reversed(kept) if change.after in (other.before, other.after))
        if not ((last := next(related, None)) and _is_same_switch(change, last)):
            kept.append(change)
    return sorted((change for kept in kept_by_agent.values() for change in kept), key=_get_sort_key)


def merge_edits(
    switches: Sequence[AgentChange],
    edits: Sequence[RecordedEdit],
    prompts_by_agent: Mapping[str, set[str]],
) -> list[AgentChange]:
    """Attaches to each switch the edits just before it, and adds the others, oldest first."""
    changes = []
    for agent, prompts in prompts_by_agent.items():
        agent_edits = [
            edit
            for edit in edits
            if edit.used_prompts & prompts
            or (edit.target is EditTarget.AGENT and edit.name == agent)
        ]
        attached_edits: set[RecordedEdit] = set()
        for switch in (switch for switch in switches if switch.agent == agent):
            since = (switch.previous_call_time or switch.timestamp) - EDIT_DELAY
            preceding_edits = tuple(
                edit
                for edit in agent_edits
                if edit.target is not EditTarget.TEMPLATE
                and since <= edit.timestamp <= switch.timestamp
            )
            attached_edits.update(preceding_edits)
            changes.append(replace(switch, edits=preceding_edits))
        changes += _convert_edits(
            agent, (edit for edit in agent_edits if edit not in attached_edits)
        )
    return sorted(changes, key=_get_sort_key)


def _convert_edits(agent: str, edits: Iterable[RecordedEdit]) -> Iterator[AgentChange]:
    for edit in edits:
        is_text_edit = any(field.name == "TemplateText" for field in edit.fields)
        kind = ChangeKind.PROMPT if is_text_edit else ChangeKind.EDIT
        yield AgentChange(kind, agent, edit.timestamp, edit.name, edit.name, edits=(edit,))


def _count_outliers(
    streaks: Sequence[Streak],
    indexes: range,
    run_count: int,
    used: str,
    unused: str | None,
    limit: int,
) -> int:
    """Counts which of the first `run_count` runs lack `used` or have `unused`, up past `limit`."""
    outlier_count = 0
    for index in indexes:
        streak = streaks[index]
        if used not in streak.names or unused in streak.names:
            outlier_count += min(streak.run_count, run_count)
        run_count -= streak.run_count
        if run_count <= 0 or outlier_count > limit:
            break
    return outlier_count


def _is_same_switch(first: AgentChange, second: AgentChange) -> bool:
    return (first.before, first.after) == (second.before, second.after)


def _get_sort_key(change: AgentChange) -> tuple[object, ...]:
    return change.timestamp, change.agent, change.kind, change.before, change.after
