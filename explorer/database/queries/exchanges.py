"""Fetches the requests and answers of runs and workflows."""

from collections.abc import Sequence

from explorer.database.connection import Database
from explorer.database.queries.node_texts import NodeTextReader, find_gap
from explorer.database.queries.origins import OriginReader
from explorer.database.queries.workflow_results import load_workflow_result
from explorer.domain.logs import MessageKind
from explorer.domain.messages import find_request_text
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.rows import StepRow
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.header import Answer, Request, RequestSource
from explorer.domain.transcript.outline import is_turn
from explorer.domain.tree import Tree


def load_requests(
    db: Database, reader: NodeTextReader, tree: Tree, roots: Sequence[Node]
) -> dict[str, Request]:
    """Returns the request of each of `roots` by ID: from its first turn, else from its origin."""
    return load_tree_requests(db, reader, [(tree, root) for root in roots])


def load_tree_requests(
    db: Database, reader: NodeTextReader, roots: Sequence[tuple[Tree, Node]]
) -> dict[str, Request]:
    """Like `load_requests`, for `roots` that each have their own tree."""
    first_turns = {
        root.id: next(filter(is_turn, tree.get_children(root)), None) for tree, root in roots
    }
    steps = reader.fetch_own_rows(NodeKind.STEP, filter(None, first_turns.values()), ["InputData"])
    requests = {}
    for tree, root in roots:
        turn = first_turns[root.id]
        text = find_request_text(steps.get(turn.id, {}).get("InputData")) if turn else None
        request = (
            Request(text, RequestSource.FIRST_TURN)
            if text
            else OriginReader(db, tree, root).load_request()
        )
        if db.is_structure_only:
            request = Request(None, gap=ContentGap.STRUCTURE_ONLY)
        elif request.text is None:
            is_readable = db.get_table("AIAgentRunStep").has_column("InputData")
            gap = ContentGap.NOT_STORED if is_readable else ContentGap.UNREADABLE
            request = Request(None, gap=gap)
        requests[root.id] = request
    return requests


def load_answers(
    db: Database, reader: NodeTextReader, tree: Tree, roots: Sequence[Node]
) -> dict[str, Answer]:
    """Returns the answer of each of `roots` by ID, with the results of its workflows."""
    runs = reader.fetch_own_rows(NodeKind.RUN, roots, ["Message"])
    answers = {}
    for root in roots:
        if root.kind is not NodeKind.RUN:
            answers[root.id] = Answer(None, workflows=(load_workflow_result(db, root.id),))
            continue
        graph_ids, message_kind = _find_workflows(tree, root)
        answers[root.id] = Answer(
            runs.get(root.id, {}).get("Message"),
            message_kind,
            tuple(load_workflow_result(db, graph_id) for graph_id in graph_ids),
            find_gap(db, root, "AIAgentRun", "Message", runs.get(root.id)),
        )
    return answers


def _find_workflows(tree: Tree, run: Node) -> tuple[list[str], MessageKind]:
    """Returns the IDs of the workflows that `run` submitted, and the kind of its `Message`."""
    graph_ids, ends_with_submission = [], False
    for child in tree.get_children(run):
        if isinstance(child.row, StepRow) and child.row.graph_id:
            graph_ids.append(child.row.graph_id)
            ends_with_submission = True
        elif child.kind is NodeKind.GRAPH:
            graph_ids.append(child.id)
        elif is_turn(child):
            ends_with_submission = False
    if ends_with_submission:
        return graph_ids, MessageKind.ACKNOWLEDGEMENT
    return graph_ids, MessageKind.UNKNOWN if graph_ids else MessageKind.ANSWER
