"""The input and output types of a rule."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, Protocol

from explorer.analysis.findings.message_scan import MessageScanner
from explorer.domain.findings import Occurrence
from explorer.domain.limits import AgentLimits, ModelLimits
from explorer.domain.logs import Record
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.rows import PromptRow, StepRow
from explorer.domain.spend import Spend, sum_spend
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.prompts import Prompt
from explorer.domain.tree import Tree

_RECORD_BATCH_SIZE = 2_000  # a record takes 0.5 KB, and Python keeps much of its peak memory


class Unknown(NamedTuple):
    """The rows of `node` lack the evidence that a rule needs."""

    node: Node
    reason: ContentGap


RuleResults = Iterator[Occurrence | Unknown]


class EvidenceReader(Protocol):
    """Fetches the columns that a tree does not hold."""

    def find_column_gap(self, table_name: str, column: str) -> ContentGap | None:
        """Returns why no row has a value in `column`, or None if rows can."""

    def load_records(
        self, table_name: str, ids: Sequence[str], columns: Sequence[str]
    ) -> dict[str, Record]:
        """Returns the short `columns` of the rows `ids`, by ID."""

    def stream_texts(
        self, table_name: str, ids: Sequence[str], column: str, max_characters: int | None = None
    ) -> Iterator[tuple[str | None, ContentGap | None]]:
        """Yields the JSON in `column` for each of `ids` in order, or why there is none."""

    def list_null_ids(self, table_name: str, ids: Sequence[str], column: str) -> set[str]:
        """Returns those of `ids` whose `column` is NULL."""

    def load_names(self, ids: Iterable[str | None]) -> dict[str | None, str]:
        """Returns the names of models and vendors, by ID."""

    def load_agent_limits(self, agent_ids: Iterable[str | None]) -> dict[str, AgentLimits]: ...

    def load_model_limits(
        self, model_ids: Iterable[str | None]
    ) -> dict[tuple[str | None, str | None], ModelLimits]: ...

    def stream_prompts(self, tree: Tree, nodes: Sequence[Node]) -> Iterator[Prompt]: ...


@dataclass
class RuleContext:
    """The subtree of `root`, which the rules check. `now` is None if it is unknown."""

    tree: Tree
    root: Node
    reader: EvidenceReader
    now: datetime | None = None
    scanner: MessageScanner = field(default_factory=MessageScanner)

    @cached_property
    def nodes(self) -> list[Node]:
        return self.tree.get_subtree(self.root)

    @cached_property
    def runs(self) -> list[Node]:
        return [node for node in self.nodes if node.kind is NodeKind.RUN]

    def iterate_calls(self) -> Iterator[tuple[Node, PromptRow]]:
        """Yields each model call with its owner."""
        return ((node, call) for node in self.nodes for call in self.tree.get_model_calls(node))

    def stream_records(
        self, table_name: str, ids: Sequence[str], columns: Sequence[str]
    ) -> Iterator[Record]:
        """Yields the short `columns` of each of `ids` in order, or `{}` for a missing row."""
        for start in range(0, len(ids), _RECORD_BATCH_SIZE):
            batch = ids[start : start + _RECORD_BATCH_SIZE]
            records = self.reader.load_records(table_name, batch, columns)
            yield from (records.get(row_id, {}) for row_id in batch)

    def list_steps(self, step_type: str) -> list[Node]:
        return [
            node
            for node in self.nodes
            if isinstance(node.row, StepRow) and node.row.type == step_type
        ]

    def stream_step_texts(
        self, steps: Sequence[Node], column: str, max_characters: int | None = None
    ) -> Iterator[tuple[Node, str | None, ContentGap | None]]:
        ids = [step.id for step in steps]
        texts = self.reader.stream_texts("AIAgentRunStep", ids, column, max_characters)
        return ((step, text, gap) for step, (text, gap) in zip(steps, texts, strict=True))

    def sum_wasted_spend(self, nodes: Iterable[Node]) -> Spend | None:
        """Returns the spend of the disjoint subtrees of `nodes`, or None if it has no price."""
        spend = sum_spend((), [self.tree.get_spend(node) for node in nodes])
        return spend if spend.cost else None
