"""The result of comparing a period with the one before it."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from explorer.domain.overview.periods import Period
from explorer.domain.overview.results import Statistics

Amounts = dict[str, Decimal]  # by currency


class CostFactor(StrEnum):
    RUNS = "runs"
    CALLS_PER_RUN = "calls_per_run"
    TOKENS_PER_CALL = "tokens_per_call"
    PRICE_PER_TOKEN = "price_per_token"
    UNATTRIBUTED = "unattributed"  # due to calls that lack a price in the currency, or token counts


class CallUsage(NamedTuple):
    """The billed calls of one agent to one model, in one currency."""

    agent: str | None  # None if no node reaches the calls
    model: str
    currency: str
    call_count: int
    priced_call_count: int
    token_count: int | None  # of the priced calls, with cache tokens; None if one lacks counts
    cost: Decimal


class RunPair(NamedTuple):
    """The IDs of a typical run from each side. A side with no run has None."""

    baseline_id: str | None = None
    current_id: str | None = None


@dataclass(frozen=True)
class CostDifference:
    """The known cost of a set of calls in both periods."""

    baseline: Amounts
    current: Amounts
    baseline_unpriced_count: int
    current_unpriced_count: int

    @property
    def amounts(self) -> Amounts:
        return {
            currency: self.current.get(currency, Decimal()) - self.baseline.get(currency, Decimal())
            for currency in sorted({*self.baseline, *self.current})
        }

    @property
    def is_partial(self) -> bool:
        return bool(self.baseline_unpriced_count or self.current_unpriced_count)

    @property
    def is_unknown(self) -> bool:
        """Whether one period has calls, and none of them has a price."""
        return bool(
            (self.baseline_unpriced_count and not self.baseline)
            or (self.current_unpriced_count and not self.current)
        )


@dataclass(frozen=True)
class AgentComparison:
    agent: str | None
    baseline_run_count: int
    current_run_count: int
    cost: CostDifference
    factors: dict[CostFactor, Amounts]  # they sum to `cost.amounts`
    models: dict[str, CostDifference]  # largest increase first; they sum to `cost`
    typical_runs: RunPair


class ChangeKind(StrEnum):
    MODEL = "model"
    PROMPT = "prompt"  # another prompt, or a recorded edit of the same prompt's template text
    EDIT = "edit"  # any other write to the agent, its prompts or their templates


class FieldEdit(NamedTuple):
    name: str
    old_value: str | None
    new_value: str | None


class EditTarget(StrEnum):
    """Each value is a table's name."""

    AGENT = "AIAgent"
    PROMPT = "AIPrompt"
    TEMPLATE = "TemplateContent"


@dataclass(frozen=True)
class RecordedEdit:
    """A `RecordChange`, or without `fields` a template's last write, of which MJ has none."""

    target: EditTarget
    name: str  # of the agent or prompt
    timestamp: datetime
    user: str | None = None
    fields: tuple[FieldEdit, ...] = ()
    used_prompts: frozenset[str] = frozenset()  # `CallRecord.prompt` of the calls that it affects


@dataclass(frozen=True)
class AgentChange:
    kind: ChangeKind
    agent: str  # the agent that made the calls, which may be a sub-agent
    timestamp: datetime  # of the first call with `after`, or of the edit
    before: str
    after: str  # equals `before` for an edit: the name of the edited agent or prompt
    previous_call_time: datetime | None = None  # of the last run with `before`; None for an edit
    edits: tuple[RecordedEdit, ...] = ()
    typical_runs: RunPair = RunPair()  # noqa: RUF009
    first_node_id: str | None = None  # of the first affected call after the change


class Streak(NamedTuple):
    """Consecutive runs of an agent that called the same set of models, or of prompts."""

    names: list[str]
    run_count: int
    first_time: datetime
    last_time: datetime
    failover_run_count: int = 0  # of the runs that have a `model_failover` finding

    @property
    def is_failover(self) -> bool:
        return 2 * self.failover_run_count > self.run_count


@dataclass(frozen=True)
class PeriodComparison:
    period: Period  # the baseline is `period.previous`
    current: Statistics
    baseline: Statistics
    cost: CostDifference
    factors: dict[CostFactor, Amounts]  # the sums over `agents`
    agents: list[AgentComparison]  # largest increase first
    changes: list[AgentChange]  # in both periods, oldest first
    unreadable_sources: list[str]  # the tables and columns of recorded edits that cannot be read
