"""Loads the requests of listed runs from the run database, because the index holds no content."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from explorer.database.queries.exchanges import load_requests, load_tree_requests
from explorer.database.queries.node_texts import NodeTextReader
from explorer.database.queries.shallow_trees import load_shallow_tree
from explorer.database.queries.tree_batches import load_tree_batches
from explorer.domain.overview.periods import UNIX_EPOCH
from explorer.domain.overview.records import RootRow, TreeBatch
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.header import Request
from explorer.presentation.masking import Masker
from explorer.services.overview.redactions import load_batch_redacted_calls
from explorer.services.session import Session

_MAX_TEXT_LENGTH = 2_001  # one more than a tooltip shows, so that it marks the rest as omitted
_MAX_EXPORTED_LENGTH = 30_000  # Excel's limit for a cell is 32,767


def load_run_requests(session: Session, run_ids: Iterable[str]) -> Iterator[tuple[str, Request]]:
    """Yields each of `run_ids` with the start of its request, loading one run at a time."""
    db = session.database
    for run_id in run_ids:
        request = Request(None, gap=ContentGap.NOT_STORED)
        if tree := load_shallow_tree(db, run_id):
            reader = NodeTextReader(db, session.masker.mask_text)
            request = load_requests(db, reader, tree, [tree.root])[run_id]
        text = request.text and session.masker.mask_text(request.text)[:_MAX_TEXT_LENGTH]
        yield run_id, Request(text, request.source, request.gap)


def add_requests(
    session: Session, run_objects: Sequence[Mapping[str, Any]], masker: Masker
) -> list[dict[str, Any]]:
    """Returns the JSON `run_objects`, each with a `request` that is masked, or None if unknown."""
    db = session.database
    roots = [RootRow(entry["id"], UNIX_EPOCH, None) for entry in run_objects]
    texts: dict[str, str] = {}
    for batch in load_tree_batches(db, roots):
        reader = NodeTextReader(db, lambda text: text)
        requests = load_tree_requests(db, reader, [(tree, tree.root) for _, tree in batch.trees])
        stored_texts = {key: request.text for key, request in requests.items() if request.text}
        if masker.is_enabled:
            _collect_repeated_values(session, batch, stored_texts.values(), masker)
        for run_id, stored_text in stored_texts.items():
            text = masker.mask_text(stored_text)
            texts[run_id] = text[:_MAX_EXPORTED_LENGTH] + "…" * (len(text) > _MAX_EXPORTED_LENGTH)
    return [{**entry, "request": texts.get(entry["id"])} for entry in run_objects]


def _collect_repeated_values(
    session: Session, batch: TreeBatch, texts: Iterable[str], masker: Masker
) -> None:
    """Gives `masker` the redacted calls of `batch` if they may affect `texts`: each slows it."""
    calls = load_batch_redacted_calls(session.database, batch, [tree for _, tree in batch.trees])
    batch_masker = Masker()
    batch_masker.add_redacted_calls(calls)
    if calls and any(batch_masker.mask_text(text) != text for text in texts):
        masker.add_redacted_calls(calls)
