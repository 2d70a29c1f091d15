"""Summarizes what the turns and actions in the visible tree rows did."""

from collections.abc import Sequence

from explorer.analysis.transcript import contents
from explorer.database.queries.node_texts import NodeTextReader
from explorer.domain.nodes import Node
from explorer.domain.transcript.entries import CallSummary, RowSummary
from explorer.domain.transcript.outline import get_turn_number, is_call, is_turn, list_turn_steps
from explorer.domain.tree import Tree
from explorer.services.session import Session
from explorer.services.transcript_contents import load_action_calls, load_model_replies

_MAX_SUMMARY_CHARACTERS = 4_000  # fetched per column
_MAX_SUMMARY_CALLS = 3


def load_row_summaries(session: Session, tree: Tree, nodes: Sequence[Node]) -> list[RowSummary]:
    """Returns the summaries of the turns and actions among `nodes`, from clipped columns."""
    db = session.database
    reader = NodeTextReader(db, session.masker.mask_text, _MAX_SUMMARY_CHARACTERS)
    turns = {
        turn.id: list(filter(is_call, list_turn_steps(tree, turn)))
        for turn in filter(is_turn, nodes)
    }
    first_calls = [call for calls in turns.values() for call in calls[:_MAX_SUMMARY_CALLS]]
    actions = load_action_calls(
        db, reader, tree, [node for node in (*nodes, *first_calls) if node.type == "action"]
    )
    replies = load_model_replies(
        db, reader, tree, [tree[turn_id] for turn_id, calls in turns.items() if not calls]
    )

    def summarize_call(node: Node) -> CallSummary:
        if action := actions.get(node.id):
            return contents.summarize_action_call(action)
        return CallSummary(contents.get_call_name(tree, node))

    summaries = []
    for node in nodes:
        if node.id in turns:
            number, calls = get_turn_number(tree, node), turns[node.id]
            first_summaries = tuple(map(summarize_call, calls[:_MAX_SUMMARY_CALLS]))
            decision = None if calls else replies[node.id].decision
            summaries.append(RowSummary(node, number, first_summaries, len(calls), decision))
        elif node.id in actions:
            summaries.append(RowSummary(node, None, (summarize_call(node),), 1))
    return summaries
