"""The rules whose evidence is in the row of a model call."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import pairwise

from explorer.analysis.findings.context import RuleContext, RuleResults, Unknown
from explorer.analysis.findings.step_rules import is_retried
from explorer.domain.failovers import list_failover_ids, parse_failed_calls
from explorer.domain.findings import CacheMiss, Endpoint, Failover, Occurrence, Severity, Truncation
from explorer.domain.ids import normalize_pointer
from explorer.domain.limits import ModelLimits
from explorer.domain.logs import Record
from explorer.domain.nodes import LogKind, Node, NodeFlag
from explorer.domain.rows import PromptRow
from explorer.domain.spend import sum_spend
from explorer.domain.status import UNFINISHED_STATUSES
from explorer.domain.stored_json import find_member, parse_or_none
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.outline import list_turns

MIN_CACHEABLE_TOKENS = 4_096
CACHE_LIFETIME = timedelta(minutes=5)
_CALL_TABLE = "AIPromptRun"
FAILOVER_COLUMNS = ("ModelID", "VendorID", "OriginalModelID", "FailoverAttempts", "FailoverErrors")
ENDPOINT_COLUMNS = ("VendorID", "ValidationAttemptCount")
DETAILS_COLUMN = "ModelSpecificResponseDetails"
_FINISH_REASON_PATHS = (
    ("stopReason",),  # Anthropic
    ("raw", "choices", "0", "finish_reason"),  # OpenAI
    ("raw", "candidates", "0", "finishReason"),  # Gemini
)
TRUNCATION_REASONS = ("max_tokens", "length", "MAX_TOKENS")


def find_failovers(context: RuleContext) -> RuleResults:
    reader = context.reader
    call_ids = [call.id for _, call in context.iterate_calls()]
    records = context.stream_records(_CALL_TABLE, call_ids, FAILOVER_COLUMNS)
    candidates = {
        call_id: record
        for call_id, record in zip(call_ids, records, strict=True)
        if record
        and (
            record["FailoverAttempts"]
            or record["FailoverErrors"]
            or record["OriginalModelID"] not in (None, record["ModelID"])
        )
    }
    names = reader.load_names(list_endpoint_ids(candidates.values()))
    gap = reader.find_column_gap(_CALL_TABLE, "FailoverErrors")
    for node, call in context.iterate_calls():
        record = candidates.get(call.id)
        if record and (failover := _find_failover(record, names)):
            yield Occurrence(Severity.WARNING, (node,), failover)
        elif gap is ContentGap.UNREADABLE or (
            record
            and record["FailoverAttempts"]
            and not parse_failed_calls(record["FailoverErrors"])
        ):
            yield Unknown(node, gap or ContentGap.NOT_STORED)
    yield from _find_missing_calls(context)


def find_cache_misses(context: RuleContext) -> RuleResults:
    cached_model_ids = {
        call.model_id for _, call in context.iterate_calls() if call.cache_read_tokens
    }
    candidates = []
    for run in context.runs:
        for previous_turn, turn in pairwise(list_turns(context.tree, run)):
            previous, call = map(context.tree.get_prompt_run, (previous_turn, turn))
            if not (previous and call and _could_read_cache(previous, call)):
                continue
            if call.cache_read_tokens == 0 and call.model_id in cached_model_ids:
                candidates.append((turn, previous, call))
            elif not call.cache_read_tokens:  # 0 also means that the vendor reports no count
                yield Unknown(turn, ContentGap.NOT_STORED)
    call_ids = [call.id for _, *calls in candidates for call in calls]
    records = context.reader.load_records(_CALL_TABLE, call_ids, ENDPOINT_COLUMNS)
    for turn, previous, call in candidates:
        record, previous_record = records.get(call.id), records.get(previous.id)
        is_same_vendor = (
            record and previous_record and record["VendorID"] == previous_record["VendorID"]
        )
        if record and is_same_vendor and _is_single_call(record):
            yield Occurrence(Severity.INFO, (turn,), CacheMiss(_count_input_tokens(call)))
    yield from _find_missing_calls(context)


def find_truncated_outputs(context: RuleContext) -> RuleResults:
    reader = context.reader

    def iterate_billed_calls() -> Iterator[tuple[Node, PromptRow]]:
        return (
            (node, call)
            for node, call in context.iterate_calls()
            if not call.is_unbilled and (call.ended or node.status not in UNFINISHED_STATUSES)
        )

    call_ids = [call.id for _, call in iterate_billed_calls()]
    records = context.stream_records(_CALL_TABLE, call_ids, ENDPOINT_COLUMNS)
    limits = reader.load_model_limits({call.model_id for _, call in iterate_billed_calls()})
    texts = reader.stream_texts(_CALL_TABLE, call_ids, DETAILS_COLUMN)
    for (node, call), record, (text, gap) in zip(
        iterate_billed_calls(), records, texts, strict=True
    ):
        details = parse_or_none(text)
        reasons = (find_member(details, *path) for path in _FINISH_REASON_PATHS)
        reason = next((reason for reason in reasons if reason and isinstance(reason, str)), None)
        limit = limits.get((call.model_id, record.get("VendorID")), ModelLimits()).max_output_tokens
        is_at_limit = limit and call.output_tokens == limit and _is_single_call(record)
        if reason in TRUNCATION_REASONS or (is_at_limit and not reason):
            is_discarded = call.cost and (node.has_failure or is_retried(node))
            yield Occurrence(
                Severity.WARNING if reason else Severity.INFO,
                (node,),
                Truncation(reason, call.output_tokens if _is_single_call(record) else None),
                sum_spend([call]) if is_discarded else None,
            )
        elif not reason:
            yield Unknown(node, gap or ContentGap.NOT_STORED)
    yield from _find_missing_calls(context)


def list_endpoint_ids(records: Iterable[Record]) -> Iterator[str | None]:
    """Yields the model and vendor IDs in `records`, which have `FAILOVER_COLUMNS`."""
    for record in records:
        yield from map(record.get, FAILOVER_COLUMNS[:3])
        yield from list_failover_ids(record["FailoverErrors"])


def _find_failover(record: Record, names: dict[str | None, str]) -> Failover | None:
    """Returns the change of model or vendor in `record`. Retries at one vendor are none."""

    def build_endpoint(*ids: str | None) -> Endpoint:
        return Endpoint(*(names.get(normalize_pointer(key), normalize_pointer(key)) for key in ids))

    failed_calls = parse_failed_calls(record["FailoverErrors"])
    endpoints = [build_endpoint(call.model, call.vendor) for call in failed_calls]
    endpoints = endpoints or [build_endpoint(record["OriginalModelID"], None)]
    # A row whose every call failed keeps the first vendor.
    endpoints.append(build_endpoint(record["ModelID"], record["VendorID"]))
    first = endpoints[0]
    if record["OriginalModelID"] not in (None, record["ModelID"]) and first == endpoints[-1]:
        first = build_endpoint(record["OriginalModelID"], None)
    for last in reversed(endpoints):
        if any(a and b and a.casefold() != b.casefold() for a, b in zip(first, last, strict=True)):
            return Failover(first, last, failed_calls[0].error if failed_calls else None)
    return None


def _could_read_cache(previous: PromptRow, call: PromptRow) -> bool:
    return (
        call.model_id == previous.model_id
        and not previous.is_unbilled
        and _count_input_tokens(call) >= MIN_CACHEABLE_TOKENS
        and bool(
            call.started and previous.started and call.started - previous.started <= CACHE_LIFETIME
        )
    )


def _count_input_tokens(call: PromptRow) -> int:
    return sum(filter(None, (call.input_tokens, call.cache_read_tokens, call.cache_write_tokens)))


def _is_single_call(record: Record) -> bool:
    """Returns whether the token counts are one call's, rather than sums over validation retries."""
    return (record.get("ValidationAttemptCount") or 1) == 1


def _find_missing_calls(context: RuleContext) -> Iterator[Unknown]:
    for node in context.nodes:
        if node.log_kind is LogKind.PROMPT and NodeFlag.LOG_NOT_FOUND in node.flags:
            yield Unknown(node, ContentGap.ROW_NOT_FOUND)
        elif node.type == "prompt" and NodeFlag.NO_MODEL_LOG in node.flags:
            yield Unknown(node, ContentGap.NO_LOG)
