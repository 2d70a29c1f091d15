"""Recovers an iteration's omitted input or output from its log or from its loop's results."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import Raw, Struct

from explorer.common.errors import ExplorerError
from explorer.common.text import escape_surrogates
from explorer.domain.configuration import Iteration
from explorer.domain.logs import Record
from explorer.domain.nodes import LogKind, Node, NodeFlag
from explorer.domain.rows import TaskRow
from explorer.domain.stored_json import parse_or_none
from explorer.domain.tree import Tree
from explorer.payloads.recovery_sources import (
    ActionParameterSource,
    LogColumnSource,
    LoopResultSource,
    RecoverySource,
    RejectedCopy,
)
from explorer.payloads.sides import PayloadPair, PayloadSide, SideState
from explorer.payloads.values import decode_raw, dump_json, reformat_json
from explorer.presentation.payload_notices import format_recovery_failure

LogRecordLoader = Callable[[LogKind, str, tuple[str, ...]], Record | None]  # kind, ID, columns
TaskOutputLoader = Callable[[str], str | None]  # returns the `OutputPayload` of a task ID

_ESCAPE_SEQUENCE = re.compile(r"(?:\\u....|\\.)+")
_LOG_COLUMNS = {
    LogKind.ACTION: ("Params", "ResultParams"),
    LogKind.PROMPT: ("Messages", "Result"),
    LogKind.AGENT: ("StartingPayload", "FinalPayload"),
}


class RecoveryError(ExplorerError):
    """No side of `pair` could be recovered. Its sides list their `rejected_copies`."""

    def __init__(self, pair: PayloadPair) -> None:
        super().__init__(format_recovery_failure(pair))
        self.pair = pair


class _Candidate(NamedTuple):
    """A possible replacement for an omitted value."""

    text: str | None = None
    source: RecoverySource | None = None
    max_redacted_size: float = 0  # how much longer the value can have been before redaction


class _LoopOutput(Struct):
    results: list[Raw]


class _Parameter(Struct):
    Name: str
    Type: Any = None
    Value: Raw = Raw()
    Logged: Any = True
    ByteLength: Any = None  # of a redacted value's JSON; -1 if unknown

    @property
    def max_member_size(self) -> float:
        """An upper bound on the size of this redacted parameter as `,"Name":value`."""
        is_known = type(self.ByteLength) is int and self.ByteLength >= 0
        return len(f",{json.dumps(self.Name)}:") + self.ByteLength if is_known else math.inf


def is_recoverable(tree: Tree, node: Node) -> bool:
    """Returns whether `node` is an iteration with a log or with usable loop results."""
    has_log = node.log_kind is not None and NodeFlag.LOG_NOT_FOUND not in node.flags
    return isinstance(node.row, Iteration) and (
        has_log or _find_loop_with_results(tree, node) is not None
    )


def recover_payloads(
    tree: Tree,
    node: Node,
    pair: PayloadPair,
    load_log_record: LogRecordLoader,
    load_task_output: TaskOutputLoader,
) -> PayloadPair:
    """Returns `pair` with its omitted sides replaced. Raises `RecoveryError` if none can be."""
    if all(side.state is not SideState.OMITTED for side in pair.sides):
        return pair
    logged_input, logged_output = _load_logged_values(node, load_log_record)
    loop_result = _load_loop_result(tree, node, load_task_output)
    recovered_pair = replace(
        pair,
        before=_recover_side(pair.before, logged_input),
        after=_recover_side(pair.after, loop_result, logged_output),
    )
    if [side.state for side in recovered_pair.sides] == [side.state for side in pair.sides]:
        raise RecoveryError(recovered_pair)
    return recovered_pair


def _recover_side(side: PayloadSide, *candidates: _Candidate) -> PayloadSide:
    """If `side` is omitted, returns the first of `candidates` that can have the marker's size."""
    if side.state is not SideState.OMITTED:
        return side
    rejected_copies = []
    for text, source, max_redacted_size in candidates:
        copy = PayloadSide.from_stored(side.label, text, may_be_omitted=True, source=source)
        if copy.text is None or source is None:
            continue
        size = _measure_size(copy.text)
        if side.size is None or size <= side.size <= size + max_redacted_size:
            return copy
        rejected_copies.append(RejectedCopy(source, size))
    return replace(side, rejected_copies=tuple(rejected_copies))


def _measure_size(text: str) -> int:
    """Returns JavaScript's `JSON.stringify(value).length` for JSON or plain `text`."""
    try:
        compact = _ESCAPE_SEQUENCE.sub(_minimize_escapes, reformat_json(text))
    except ExplorerError:
        compact = json.dumps(text, ensure_ascii=False)
    return len(escape_surrogates(compact).encode("utf-16-le")) // 2


def _minimize_escapes(escapes: re.Match[str]) -> str:
    return json.dumps(json.loads(f'"{escapes[0]}"'), ensure_ascii=False)[1:-1]


def _find_loop_with_results(tree: Tree, node: Node) -> TaskRow | None:
    """Returns the loop of the iteration `node`, if the loop's `results` map to it by index."""
    loop = tree.get_parent(node)
    if not (loop and isinstance(loop.row, TaskRow)) or NodeFlag.EARLIER_ATTEMPT in node.flags:
        return None
    configuration = loop.row.configuration
    # With an output mapping, `results` may belong to an earlier loop.
    is_mapped = configuration.has_output_mapping
    return loop.row if configuration.contiguous_iteration_count and not is_mapped else None


def _load_loop_result(tree: Tree, node: Node, load_task_output: TaskOutputLoader) -> _Candidate:
    loop = _find_loop_with_results(tree, node)
    if not loop or not isinstance(node.row, Iteration):
        return _Candidate()
    output = parse_or_none(load_task_output(loop.id), _LoopOutput)
    if not output or len(output.results) != loop.configuration.contiguous_iteration_count:
        return _Candidate()
    text = decode_raw(output.results[node.row.index])
    return _Candidate(None if text == "null" else text, LoopResultSource(node.row.index))


def _load_logged_values(
    node: Node, load_log_record: LogRecordLoader
) -> tuple[_Candidate, _Candidate]:
    """Returns the input and the output in the log of `node`."""
    kind, log_id = node.log_kind, node.log_id
    if not (kind and log_id and (record := load_log_record(kind, log_id, _LOG_COLUMNS[kind]))):
        return _Candidate(), _Candidate()
    if kind is LogKind.ACTION:
        return (
            _extract_parameters(node, record, is_input=True),
            _extract_parameters(node, record, is_input=False),
        )
    logged_input, logged_output = (
        _Candidate(record[column], LogColumnSource(kind, column)) for column in _LOG_COLUMNS[kind]
    )
    return logged_input, logged_output


def _extract_parameters(node: Node, record: Record, *, is_input: bool) -> _Candidate:
    """Returns the input or output parameters in the action log `record`, as one JSON object."""
    has_result_parameters = bool(record["ResultParams"])
    column = "ResultParams" if has_result_parameters and not is_input else "Params"
    parameters: list[_Parameter] = [
        parameter
        for parameter in parse_or_none(record[column], list[_Parameter]) or []
        if parameter.Type in ("Input" if is_input else "Output", "Both")
    ]
    values = {parameter.Name: parameter.Value for parameter in parameters if len(parameter.Value)}
    if not values:
        return _Candidate()
    redacted = [parameter for parameter in parameters if parameter.Logged is False]
    has_bidirectional_parameter = any(parameter.Type == "Both" for parameter in parameters)
    source = ActionParameterSource(
        is_input=is_input,
        is_last_action_only=NodeFlag.LAST_ACTION_ONLY in node.flags,
        has_final_values=is_input and not has_result_parameters and has_bidirectional_parameter,
        redacted_names=tuple(parameter.Name for parameter in redacted),
    )
    return _Candidate(dump_json(values), source, sum(item.max_member_size for item in redacted))
