"""Finds the first difference in model, and the first in prompt, between two runs."""

from collections.abc import Iterator

from explorer.analysis.comparison.run_alignment import RunAlignment
from explorer.analysis.transcript.prompt_diff import compare_prompts
from explorer.common.jobs import iterate_with_checkpoints, report_progress
from explorer.database.queries.prompts import stream_prompts
from explorer.domain.comparison import Divergence, DivergenceAspect, NodePair
from explorer.domain.nodes import LogKind, Node
from explorer.domain.transcript.prompts import MessageChange, SettingChange
from explorer.domain.tree import Tree
from explorer.payloads.placeholders import contains_placeholder
from explorer.services.session import Session


def find_prompt_divergences(
    left_session: Session, right_session: Session, alignment: RunAlignment
) -> list[Divergence]:
    """Returns the first model call with another model, and the first with another prompt.

    A prompt is its settings and messages, without the volatile time and payload block.
    """
    calls = [
        (pair, pair.left, pair.right)
        for pair in iterate_with_checkpoints(alignment.pairs)
        if pair.left and pair.right and pair.left.log_kind is pair.right.log_kind is LogKind.PROMPT
    ]
    searches = (
        _iterate_model_divergences(alignment, calls),
        _iterate_prompt_divergences(left_session, right_session, alignment, calls),
    )
    return [divergence for search in searches if (divergence := next(search, None))]


def _iterate_model_divergences(
    alignment: RunAlignment, calls: list[tuple[NodePair, Node, Node]]
) -> Iterator[Divergence]:
    for pair, left, right in iterate_with_checkpoints(calls):
        left_id, left_name = _get_model(alignment.left, left)
        right_id, right_name = _get_model(alignment.right, right)
        # Two databases can give one model different IDs.
        if left_id and right_id and left_id != right_id and left_name != right_name:
            change = SettingChange("model", left_name, right_name)
            yield Divergence(DivergenceAspect.MODEL, pair, is_input=True, setting=change)


def _get_model(tree: Tree, node: Node) -> tuple[str | None, str | None]:
    call = tree.get_prompt_run(node)
    model_id = call.model_id if call else None
    return model_id, tree.rows.names.get(model_id, model_id)


def _iterate_prompt_divergences(
    left_session: Session,
    right_session: Session,
    alignment: RunAlignment,
    calls: list[tuple[NodePair, Node, Node]],
) -> Iterator[Divergence]:
    left_prompts = stream_prompts(
        left_session.database, alignment.left, [call[1] for call in calls]
    )
    right_prompts = stream_prompts(
        right_session.database, alignment.right, [call[2] for call in calls]
    )
    is_same_source = left_session.database is right_session.database
    for index, (pair, _, _) in enumerate(calls):
        report_progress("Comparing prompts", index, len(calls))
        diff = compare_prompts(next(left_prompts)[0], next(right_prompts)[0])
        settings = [change for change in diff.settings if change.name not in ("model", "vendor")]
        changes = [
            change for change in diff.messages or () if is_same_source or not _is_masked(change)
        ]
        if settings:
            yield Divergence(DivergenceAspect.PROMPT, pair, is_input=True, setting=settings[0])
        elif changes:
            message_type = changes[0].message.type
            yield Divergence(
                DivergenceAspect.PROMPT, pair, is_input=True, message_type=message_type
            )


def _is_masked(change: MessageChange) -> bool:
    """Returns whether `change` may be only a difference in masking between two sources."""
    return any(side and contains_placeholder(side.text) for side in (change.before, change.after))
