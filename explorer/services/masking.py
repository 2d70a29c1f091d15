"""Prepares a session's masker, and masks payload pairs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from explorer.common.errors import ExplorerError, LimitExceededError
from explorer.common.jobs import suppress_progress
from explorer.database.queries import payloads, trees
from explorer.database.queries.redacted_calls import (
    fetch_root_rows,
    load_redacted_calls,
    load_redacted_rows,
)
from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.payloads.placeholders import list_placeholder_numbers
from explorer.payloads.sides import PayloadOrigin, PayloadPair, PayloadSide, SideState
from explorer.presentation.masking import Masker
from explorer.services.session import Session, find_open_session


class MaskedText(NamedTuple):
    text: str
    masked_count: int


def mask_output_text(session: Session, text: str) -> MaskedText:
    """Masks the final `text` of an output, and counts the values that `session` masked in it."""
    text = session.masker.mask_text(text)
    return MaskedText(text, len(session.masker.list_issued_numbers(text)))


def create_output_session(session: Session, node_id: str, *, is_masked: bool = True) -> Session:
    """Returns a session whose masker is ready for one output about the run that has `node_id`."""
    output_session = session.with_masking(Masker(is_enabled=is_masked))
    collect_redacted_calls(output_session, node_id)
    return output_session


def collect_redacted_calls(session: Session, node_id: str) -> None:
    """Gives `session.masker` the redacted calls of the outermost run that contains `node_id`.

    Past the tree's limits, it uses only the calls of `node_id` and its ancestors.
    """
    if not session.collects_redacted_calls or session.is_structure_only:
        return
    if node_id in session.collected_ids:
        return
    db = session.database
    roots = trees.list_ancestor_roots(db, node_id)
    if roots[0].id not in session.collected_ids:
        try:
            with suppress_progress():  # it would replace the progress of the caller's operation
                rows = load_redacted_rows(db, roots)
            session.collected_ids.update(rows.runs, rows.tasks)
        except LimitExceededError:
            rows = trees.load_node(db, node_id)[0].rows
        session.masker.add_redacted_calls(load_redacted_calls(db, rows))
    session.collected_ids.add(node_id)


def prefetch_redacted_calls(session: Session, root_ids: Sequence[str]) -> None:
    """Makes `collect_redacted_calls` free for the outermost runs `root_ids`, in one crawl.

    Does nothing if together they exceed the limits of a tree.
    """
    root_ids = [root_id for root_id in root_ids if root_id not in session.collected_ids]
    if root_ids and session.collects_redacted_calls and not session.is_structure_only:
        db = session.database
        with suppress(LimitExceededError), suppress_progress():
            rows = load_redacted_rows(db, fetch_root_rows(db, root_ids))
            session.masker.add_redacted_calls(load_redacted_calls(db, rows))
            session.collected_ids.update(rows.runs, rows.tasks)


def set_origin(session: Session, pair: PayloadPair) -> PayloadPair:
    """Returns `pair` with a reference to `session`, from which it was loaded."""
    origin = PayloadOrigin(session.key, pair.node_id, is_masked=session.masked_count > 0)
    return replace(pair, origins=(origin,))


def stream_payload_pairs(
    session: Session, tree: Tree, nodes: Sequence[Node], *, validates_json: bool = True
) -> Iterator[PayloadPair]:
    """Yields the payloads of `nodes`, masked by `session.masker`, so that previews are safe."""
    mask_text = lru_cache(maxsize=4)(session.masker.mask_text)  # most steps repeat a payload
    for pair in payloads.load_payload_pairs(
        session.database, tree, nodes, validates_json=validates_json
    ):
        if session.masker.is_enabled:
            before, after = (
                replace(side, text=side.text and mask_text(side.text)) for side in pair.sides
            )
            pair = replace(pair, before=before, after=after)
        yield pair


def mask_payload_pair(pair: PayloadPair, masker: Masker | None = None) -> PayloadPair:
    """Returns `pair` for an export, with its `masked_count`. `masker` defaults to a new one.

    The redacted calls come from each session that `pair` was loaded from.
    """
    masker = masker or Masker()
    for origin in pair.origins if masker.is_enabled else ():
        session = find_open_session(origin.session_key)
        if session is None:
            raise ExplorerError("The diff cannot be masked, because its database was closed.")
        if session.masker is not masker:
            session = session.with_masking(masker)
        collect_redacted_calls(session, origin.node_id)
    for side in pair.sides:
        masker.reserve_numbers(side.text or "")
    if masker.is_enabled:
        before, after = (_mask_side(side, masker) for side in pair.sides)
        empty_side = PayloadSide.create_missing("")
        pair = masker.mask_value(replace(pair, before=empty_side, after=empty_side))
        pair = replace(pair, before=before, after=after)
    if not any(origin.is_masked for origin in pair.origins):
        return replace(pair, masked_count=masker.masked_count)
    texts = [side.text or "" for side in pair.sides]
    numbers = set().union(*map(list_placeholder_numbers, texts))
    return replace(pair, masked_count=max(len(numbers), masker.masked_count))


def _mask_side(side: PayloadSide, masker: Masker) -> PayloadSide:
    """Masks recorded JSON as bytes, so that it is not validated, decoded and encoded again."""
    stored = side.stored_text
    if side.state is not SideState.RECORDED or side.exceeds_limit or not stored:
        return masker.mask_value(side)
    data = stored if isinstance(stored, bytes) else stored.encode(errors="backslashreplace")
    masked_side, masked_data = masker.mask_value(replace(side, text=None)), masker.mask_json(data)
    return replace(masked_side, text=stored if masked_data is data else masked_data)
