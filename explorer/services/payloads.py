"""Loads a node's payload pair, recovers omitted values, and exports diffs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from explorer.analysis.tracing import recovery
from explorer.analysis.tracing.recovery import RecoveryError
from explorer.common.files import replace_file_atomically, write_text
from explorer.common.processes import run_in_worker
from explorer.database.queries import logs, payloads
from explorer.domain.logs import Record
from explorer.domain.nodes import LogKind, Node
from explorer.domain.tree import Duration, Tree
from explorer.payloads.ignore_rules import IgnoreRules
from explorer.payloads.sides import NodeDetails, PayloadPair, PayloadSide
from explorer.presentation import formatting
from explorer.presentation.exports import write_export
from explorer.presentation.log_titles import format_lookup_notice
from explorer.presentation.masking import Masker
from explorer.services.masking import mask_payload_pair, set_origin
from explorer.services.session import Session
from explorer.services.trees import TreeScope, load_tree


class LoadedPayloadPair(NamedTuple):
    pair: PayloadPair
    recovery_error: RecoveryError | None = None  # if set, `pair` is as stored
    lookup_notice: str | None = None  # set if the ID is that of a child call or an earlier attempt


def load_payload_pair(session: Session, tree: Tree, node: Node) -> PayloadPair:
    """Loads the payloads of `node`, with the details that an export lists.

    The result names the node's nearest run or workflow, whatever the scope of `tree`.
    """
    details = NodeDetails(
        status=node.status_label,
        started=formatting.format_timestamp(node.started, utc=True) if node.started else "",
        duration=formatting.format_duration(Duration.from_node(node)),
        error=node.error or "",
        database=session.title,
    )
    pair = replace(payloads.load_payload_pair(session.database, tree, node), details=details)
    return set_origin(session, pair)


def load_payload_pair_by_id(
    session: Session, node_id: str, *, recover: bool = False
) -> LoadedPayloadPair:
    """Loads the payloads of `node_id`, as a user typed it. `recover` replaces omitted sides."""
    tree, node = load_tree(session, node_id, TreeScope.NODE)
    pair, notice = load_payload_pair(session, tree, node), format_lookup_notice(node_id, node)
    try:
        pair = recover_payloads(session, tree, node, pair) if recover else pair
    except RecoveryError as error:
        return LoadedPayloadPair(pair, error, notice)
    return LoadedPayloadPair(pair, None, notice)


def load_diff_pair(
    session: Session,
    node_id: str,
    baseline_id: str | None,
    ignore_rules: IgnoreRules,
    *,
    use_inputs: bool = False,
    recover: bool = False,
) -> tuple[PayloadPair, list[str]]:
    """Returns the pair of `node_id`, or its comparison with `baseline_id`, and notes on loading."""
    loaded_pairs = [load_payload_pair_by_id(session, node_id, recover=recover)]
    pair = loaded_pairs[0].pair
    if baseline_id is not None:
        # A plain diff does not wait for this import.
        from explorer.analysis.comparison.node_comparison import build_comparison_pair

        loaded_pairs.append(load_payload_pair_by_id(session, baseline_id, recover=recover))
        pair = build_comparison_pair(loaded_pairs[1].pair, pair, use_inputs=use_inputs)
    notes = [note for item in loaded_pairs for note in (item.lookup_notice, item.recovery_error)]
    return replace(pair, ignore_rules=ignore_rules), [str(note) for note in notes if note]


def recover_payloads(session: Session, tree: Tree, node: Node, pair: PayloadPair) -> PayloadPair:
    """Returns `pair` with each omitted side replaced by a copy from a log or the loop's output.

    Raises `RecoveryError` if sides are omitted and none of them has a copy.
    """

    def load_record(table_name: str, row_id: str, columns: tuple[str, ...]) -> Record | None:
        return logs.load_records(session.database, table_name, [row_id], columns).get(row_id)

    def load_log_record(kind: LogKind, log_id: str, columns: tuple[str, ...]) -> Record | None:
        return load_record(logs.LOG_TABLES[kind], log_id, columns)

    def load_task_output(task_id: str) -> str | None:
        return (load_record("Task", task_id, ("OutputPayload",)) or {}).get("OutputPayload")

    return recovery.recover_payloads(tree, node, pair, load_log_record, load_task_output)


def get_recovery_function(
    session: Session, tree: Tree, node: Node
) -> Callable[[PayloadPair], PayloadPair] | None:
    """Returns `recover_payloads` bound to `node`, or None if the node has no recovery source."""
    is_recoverable = recovery.is_recoverable(tree, node)
    return partial(recover_payloads, session, tree, node) if is_recoverable else None


def save_raw_value(pair: PayloadPair, side: PayloadSide, path: Path, masker: Masker) -> None:
    """Writes `side` of `pair` to `path` as stored, except for the values that `masker` masks."""
    masked_pair = mask_payload_pair(replace(pair, before=side, after=side), masker)
    write_text(path, masked_pair.after.text or "")


def export_diff(
    pair: PayloadPair,
    format_name: str,
    path: Path,
    *,
    masker: Masker | None = None,
    use_worker: bool = False,
) -> int:
    """Writes the diff of `pair` to `path` atomically, and returns the number of masked values.

    `masker` defaults to a new one. `use_worker` renders the diff in a subprocess.
    """
    pair = mask_payload_pair(pair, masker)
    # This process owns the temporary file, so that a killed worker does not leave it behind.
    with replace_file_atomically(path) as temporary_path:
        if use_worker:
            run_in_worker(write_export, pair, format_name, temporary_path)
        else:
            write_export(pair, format_name, temporary_path)
    return pair.masked_count
