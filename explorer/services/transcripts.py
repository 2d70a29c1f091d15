"""Loads a run's header and transcript."""

from collections.abc import Hashable, Iterator, Sequence

from explorer.analysis.transcript import contents
from explorer.common.jobs import report_progress, run_checkpoint
from explorer.database.batches import AdaptiveBatcher
from explorer.database.queries import exchanges, trees
from explorer.database.queries.node_texts import NodeTextReader
from explorer.database.queries.origins import OriginReader, list_conversation_run_ids
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.transcript.entries import Transcript, TranscriptEntry
from explorer.domain.transcript.header import RunHeader
from explorer.domain.transcript.outline import (
    ItemKind,
    TranscriptItem,
    build_outline,
    is_turn,
    leads_to_failure,
    list_turn_steps,
)
from explorer.domain.tree import Tree
from explorer.services.masking import collect_redacted_calls, stream_payload_pairs
from explorer.services.session import Session
from explorer.services.transcript_contents import load_contents

_FIRST_BATCH_SIZE = 24  # items: about one screen


def load_run_header(session: Session, tree: Tree, root: Node) -> RunHeader:
    """Returns the origin, request and answer of `root`, a run or workflow in `tree`."""
    db = session.database
    reader = NodeTextReader(db, session.masker.mask_text)
    header = RunHeader(
        root,
        OriginReader(db, tree, root).load_origin(),
        exchanges.load_requests(db, reader, tree, [root])[root.id],
        exchanges.load_answers(db, reader, tree, [root])[root.id],
    )
    return session.masker.mask_value(header)


def load_transcript(
    session: Session, tree: Tree, root: Node, *, failures_only: bool = False
) -> Transcript:
    """Returns the transcript of `root`, a run or workflow in `tree`. No prompt is fetched."""
    origin = session.masker.mask_value(OriginReader(session.database, tree, root).load_origin())
    items = build_outline(tree, root)
    if failures_only:
        items = [
            item for item in items if item.node.id == root.id or leads_to_failure(tree, item.node)
        ]
    return Transcript(tree, root, origin, load_entries(session, tree, items))


def load_conversation(session: Session, tree: Tree, root: Node) -> Iterator[Transcript]:
    """Streams the transcript of each run in the conversation of `root`, oldest first."""
    run_ids = list_conversation_run_ids(session.database, root.id)
    for run_id in run_ids:  # a request can quote a value that only a later run redacts
        collect_redacted_calls(session, run_id)
    for run_id in run_ids:
        run_tree = tree
        if run_id not in tree:
            run_tree = trees.load_tree(session.database, run_id, note_byte_budget=0)
        elif run_id != root.id:
            continue
        yield load_transcript(session, run_tree, run_tree[run_id])


def load_entries(
    session: Session, tree: Tree, items: Sequence[TranscriptItem]
) -> Iterator[TranscriptEntry]:
    """Streams the entries of `items`, which are any part of an outline, in order."""
    db = session.database
    batcher, done_count = AdaptiveBatcher(_FIRST_BATCH_SIZE), 0
    for batch in batcher.split_items(items):
        report_progress("Reading the transcript", done_count, len(items))
        reader = NodeTextReader(db, session.masker.mask_text)
        content_by_key = load_contents(db, reader, tree, batch)
        nodes = [item.node for item in batch if _has_payload_change(item)]
        pairs = stream_payload_pairs(session, tree, nodes)
        for item in batch:
            run_checkpoint()
            change = (
                contents.find_payload_change(next(pairs)) if _has_payload_change(item) else None
            )
            yield TranscriptEntry(
                item, session.masker.mask_value(content_by_key.get(item.key)), change
            )
        done_count += len(batch)
        batcher.record_text_size(reader.character_count)


def get_content_version(tree: Tree, node: Node) -> Hashable:
    """Returns a value that changes whenever the entries or the summary of `node` may have.

    After a live run's tree is reloaded, only the nodes whose version differs need loading again.
    """
    rows, log_id = tree.rows, node.log_id or ""
    log = rows.prompts.get(log_id) or rows.actions.get(log_id) or rows.runs.get(log_id)
    version = (node.status, node.ended, getattr(node.row, "updated", None), log)
    if node.is_root_kind:  # its request and its workflows' results come from its descendants
        return version, tree.get_subtree_size(node), tree.get_time_range(node), tree.is_unfinished
    if is_turn(node):  # its summary lists the steps after it
        return version, *(get_content_version(tree, step) for step in list_turn_steps(tree, node))
    return version


def _has_payload_change(item: TranscriptItem) -> bool:
    is_action_step = item.kind is ItemKind.ACTION and item.node.kind is NodeKind.STEP
    # An iteration's input and output are two documents, not two states of one payload.
    return not (item.node.is_root_kind or is_action_step or item.node.kind is NodeKind.ITERATION)
