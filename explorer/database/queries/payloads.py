"""Loads the before and after payloads of nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import Raw, Struct

from explorer.common.errors import ExplorerError
from explorer.common.jobs import prefetch_items, run_checkpoint
from explorer.database.batches import MAX_BATCH_SIZE, AdaptiveBatcher
from explorer.database.connection import Database
from explorer.database.queries.step_payloads import STEP_PAYLOAD_COLUMNS, StepPayloadResolver
from explorer.database.queries.submitted_workflows import load_workflow_links
from explorer.database.queries.trees import NodeNotFoundError, load_node
from explorer.domain import node_factory
from explorer.domain.configuration import Iteration
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.rows import StepRow, TaskRow
from explorer.domain.status import UNFINISHED_STATUSES, UNSTARTED_STATUSES, Status
from explorer.domain.tree import Tree
from explorer.payloads.missing_reasons import MissingReason
from explorer.payloads.sides import Contribution, PayloadPair, PayloadSide, SideState
from explorer.payloads.values import decode_raw, parse_json

_STEP_TYPES_WITHOUT_PAYLOAD = ("Validation", "TaskGraph", "Compaction")
_PARALLEL_STEP_MARKER = "Execute Parallel Sub-Agent: "  # in `StepName`, after any agent path
_PAYLOAD_COLUMNS = {
    NodeKind.RUN: ("AIAgentRun", ("StartingPayload", "FinalPayload")),
    NodeKind.STEP: ("AIAgentRunStep", STEP_PAYLOAD_COLUMNS),
    NodeKind.TASK: ("Task", ("Configuration", "OutputPayload")),
}
# These claim that a value is absent from the database, which a denied column leaves unknown.
_ABSENCE_REASONS = (
    MissingReason.NOT_STORED,
    MissingReason.FAILED,
    MissingReason.SOURCE_STEP_NOT_FOUND,
)


class _StoredPayload(NamedTuple):
    """A payload column's text, or the reason why there is none."""

    text: str | None
    missing_reason: MissingReason = MissingReason.NOT_STORED
    source_step_id: str = ""


_NULL = _StoredPayload(None)


class _Runtime(Struct):
    payloadAtStart: Raw = Raw()


class _Configuration(Struct):
    runtime: _Runtime | None = None


def load_payload_pair(db: Database, tree: Tree, node: Node) -> PayloadPair:
    """Loads the payloads of `node`, with its workflow links and its workflow's submitter."""
    pair = next(load_payload_pairs(db, tree, [node]))
    pair = replace(pair, workflows=load_workflow_links(db, node))
    root = tree[pair.run_id]
    if root.kind is NodeKind.GRAPH and isinstance(root.row, TaskRow) and root.row.run_id:
        submitter_name = _load_run_name(db, tree, root.row.run_id)
        return replace(pair, submitter_id=root.row.run_id, submitter_name=submitter_name)
    return pair


def load_payload_pairs(
    db: Database, tree: Tree, nodes: Sequence[Node], *, validates_json: bool = True
) -> Iterator[PayloadPair]:
    """Yields the payload pair of each of `nodes` in order, fetching a few megabytes at a time.

    Unless `validates_json`, a `RECORDED` side may not be valid JSON. That saves a scan of each
    value for a caller that parses it anyway, or does not need to.
    """
    batches = _load_batches(db, tree, nodes, validates_json)
    for pairs in prefetch_items(batches) if len(nodes) > MAX_BATCH_SIZE else batches:
        for pair in pairs:
            run_checkpoint()
            yield pair


def _load_batches(
    db: Database, tree: Tree, nodes: Sequence[Node], validates_json: bool
) -> Iterator[list[PayloadPair]]:
    batcher, resolver = AdaptiveBatcher(), StepPayloadResolver(db)
    denied_kinds = {
        kind
        for kind, (table_name, columns) in _PAYLOAD_COLUMNS.items()
        if not set(columns).isdisjoint(db.list_denied_columns(table_name))
    }
    for batch in batcher.split_items(nodes):
        resolver.load_steps([node.id for node in batch if node.kind is NodeKind.STEP])
        records = _fetch_payload_columns(
            db, NodeKind.RUN, [node.id for node in batch if node.kind is NodeKind.RUN]
        )
        records |= _fetch_payload_columns(
            db, NodeKind.TASK, [node.id for node in batch if node.kind is NodeKind.TASK]
        )
        pairs = []
        for node in batch:
            run_checkpoint()
            stored = _get_stored_payloads(node, records, resolver)
            stored = _assign_missing_reasons(node, *stored, is_structure_only=db.is_structure_only)
            if node.kind in denied_kinds:
                stored = _mark_denied(stored[0]), _mark_denied(stored[1])
            before, after = _create_sides(node, *stored, validates_json)
            root = _find_nearest_root(tree, node)
            names = (root.id, root.name, node.id, node.title)
            is_iteration = node.kind is NodeKind.ITERATION
            pairs.append(PayloadPair(before, after, *names, is_iteration=is_iteration))
        # Keyed by identity: a value that steps share is in memory once.
        sizes = {
            id(side.stored_text): side.character_count for pair in pairs for side in pair.sides
        }
        batcher.record_text_size(sum(sizes.values()))
        yield pairs


def _find_nearest_root(tree: Tree, node: Node) -> Node:
    """Returns the run or workflow that owns `node`, which may be `node` itself."""
    while node.kind is not NodeKind.RUN and (parent := tree.get_parent(node)):
        if isinstance(node.row, TaskRow) and node.row.parent_id != parent.id:
            break
        node = parent
    return node


def _load_run_name(db: Database, tree: Tree, run_id: str) -> str:
    """Returns the name of the run `run_id`, with a query only if `tree` lacks its row."""
    try:
        rows = tree.rows if run_id in tree.rows.runs else load_node(db, run_id)[0].rows
    except NodeNotFoundError:
        return "An agent run"
    return node_factory.get_run_name(rows.runs[run_id], rows.names)


def _fetch_payload_columns(db: Database, kind: NodeKind, ids: list[str]) -> dict[str, Any]:
    if not ids:
        return {}
    table_name, columns = _PAYLOAD_COLUMNS[kind]
    table = db.get_table(table_name)
    return {
        row[0]: row[1:] for row in db.fetch_by_keys(table.select("ID", *columns), table["ID"], ids)
    }


def _get_stored_payloads(
    node: Node, records: dict[str, Any], resolver: StepPayloadResolver
) -> tuple[_StoredPayload, _StoredPayload]:
    if isinstance(node.row, Iteration):
        before, after = (decode_raw(raw) or None for raw in (node.row.before, node.row.after))
        return _StoredPayload(before), _StoredPayload(after, MissingReason.NO_STRUCTURED_OUTPUT)
    if node.kind is NodeKind.GRAPH:
        return (_StoredPayload(None, MissingReason.WORKFLOW),) * 2
    record = (resolver.records if node.kind is NodeKind.STEP else records).get(node.id)
    if record is None:
        return (_StoredPayload(None, MissingReason.ROW_NOT_FOUND),) * 2
    if node.kind is NodeKind.STEP:
        before_text, after_text, before_source_id, after_source_id = record
        return (
            _resolve_step_payload(resolver, before_text, before_source_id),
            _resolve_step_payload(resolver, after_text, after_source_id),
        )
    input_payload = (
        _extract_received_payload(record[0])
        if node.kind is NodeKind.TASK
        else _StoredPayload(record[0])
    )
    return input_payload, _StoredPayload(record[1])


def _resolve_step_payload(
    resolver: StepPayloadResolver, text: str | None, source_step_id: str | None
) -> _StoredPayload:
    text, missing_step_id = resolver.resolve_reference(text, source_step_id)
    if missing_step_id:
        return _StoredPayload(None, MissingReason.SOURCE_STEP_NOT_FOUND, missing_step_id)
    return _StoredPayload(text)


def _extract_received_payload(configuration: str | None) -> _StoredPayload:
    try:
        parsed = parse_json(configuration or "null", _Configuration | None)
    except ExplorerError:
        return _StoredPayload(None, MissingReason.UNREADABLE_CONFIGURATION)
    if not (parsed and parsed.runtime):
        return _NULL
    return _StoredPayload(decode_raw(parsed.runtime.payloadAtStart) or None)


def _create_sides(
    node: Node, before: _StoredPayload, after: _StoredPayload, validates_json: bool
) -> tuple[PayloadSide, PayloadSide]:
    is_iteration = node.kind is NodeKind.ITERATION

    def create_side(label: str, stored: _StoredPayload) -> PayloadSide:
        if stored.text is None:
            return PayloadSide.create_missing(label, stored.missing_reason, stored.source_step_id)
        if not (validates_json or is_iteration):
            return PayloadSide(label, SideState.RECORDED, stored.text)
        return PayloadSide.from_stored(label, stored.text, may_be_omitted=is_iteration)

    if is_iteration:
        return create_side("Input", before), create_side("Output", after)
    if after.text is not None and (contribution := _get_contribution(node)):
        output = replace(create_side("Contribution", after), contribution=contribution)
        return create_side("Before", before), output
    return create_side("Before", before), create_side("After", after)


def _assign_missing_reasons(
    node: Node, before: _StoredPayload, after: _StoredPayload, *, is_structure_only: bool
) -> tuple[_StoredPayload, _StoredPayload]:
    """Returns `before` and `after` with the reasons that follow from the node's type and status."""
    row = node.row
    if node.kind is NodeKind.GRAPH:
        return before, after
    if is_structure_only:
        return (_StoredPayload(None, MissingReason.STRUCTURE_ONLY),) * 2
    is_step = isinstance(row, StepRow)
    stored_type = row.type if isinstance(row, StepRow | TaskRow) else None
    if is_step and stored_type in _STEP_TYPES_WITHOUT_PAYLOAD and before == after == _NULL:
        return (_StoredPayload(None, MissingReason.STEP_TYPE),) * 2
    has_not_run = node.status in UNSTARTED_STATUSES or (
        node.status is Status.CANCELLED and not node.started
    )
    if has_not_run and not (before.text or after.text):
        return (_StoredPayload(None, MissingReason.NOT_RUN),) * 2
    if node.status is Status.FAILED and after == _NULL:
        after = _StoredPayload(None, MissingReason.FAILED)
    # An action step is created with its after equal to its before.
    elif node.status in UNFINISHED_STATUSES and (
        after.text is None or (is_step and after == before)
    ):
        after = _StoredPayload(None, MissingReason.NOT_FINISHED)
    if not is_step and stored_type == "Human" and before == _NULL:
        before = _StoredPayload(None, MissingReason.HUMAN_TASK)
    return before, after


def _mark_denied(stored: _StoredPayload) -> _StoredPayload:
    is_unknown = stored.text is None and stored.missing_reason in _ABSENCE_REASONS
    return _StoredPayload(None, MissingReason.COLUMN_DENIED) if is_unknown else stored


def _get_contribution(node: Node) -> Contribution | None:
    """Returns None unless `node` is a parallel sub-agent step."""
    row = node.row
    if not (isinstance(row, StepRow) and row.type == "Sub-Agent"):
        return None
    if _PARALLEL_STEP_MARKER not in (row.name or ""):
        return None
    return Contribution.DISCARDED if node.status is Status.FAILED else Contribution.RETURNED
