"""Fetches and parses the content of each kind of transcript item."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from explorer.analysis.transcript import contents
from explorer.database.connection import Database
from explorer.database.queries import exchanges
from explorer.database.queries.human_requests import load_human_requests
from explorer.database.queries.node_texts import NodeTextReader, find_gap
from explorer.domain.nodes import LogKind, Node, NodeKind
from explorer.domain.rejections import find_rejections
from explorer.domain.stored_json import find_member, parse_or_none
from explorer.domain.transcript.entries import (
    ActionCall,
    EntryContent,
    HumanInput,
    ModelReply,
    SubAgentCall,
)
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.outline import ItemKind, TranscriptItem, is_turn
from explorer.domain.tree import Tree


def load_contents(
    db: Database, reader: NodeTextReader, tree: Tree, items: Sequence[TranscriptItem]
) -> dict[tuple[ItemKind, str], EntryContent]:
    """Returns the content of `items` by their key, with a few statements per kind."""
    nodes_by_kind = defaultdict(list)
    for item in items:
        nodes_by_kind[item.kind].append(item.node)
    content_by_key: dict[tuple[ItemKind, str], EntryContent] = {}
    for kind, nodes in nodes_by_kind.items():
        if load_kind := _LOADERS.get(kind):
            for node_id, content in load_kind(db, reader, tree, nodes).items():
                content_by_key[kind, node_id] = content
    return content_by_key


def load_model_replies(
    db: Database, reader: NodeTextReader, tree: Tree, nodes: Sequence[Node]
) -> dict[str, ModelReply]:
    columns = ("OutputData", "FinalPayloadValidationResult", "FinalPayloadValidationMessages")
    steps = reader.fetch_own_rows(NodeKind.STEP, filter(is_turn, nodes), columns)
    logs = reader.fetch_logs(LogKind.PROMPT, nodes, ["Result"])
    return {
        node.id: contents.parse_model_reply(
            tree,
            node,
            steps.get(node.id, {}),
            logs.get(node.id, {}).get("Result"),
            find_gap(db, node, "AIPromptRun", "Result", logs.get(node.id)),
        )
        for node in nodes
    }


def load_action_calls(
    db: Database, reader: NodeTextReader, tree: Tree, nodes: Sequence[Node]
) -> dict[str, ActionCall]:
    columns = ("Params", "ResultParams", "ResultCode", "Message")
    logs = reader.fetch_logs(LogKind.ACTION, nodes, columns)
    incomplete_nodes = [
        node for node in nodes if not all(map(logs.get(node.id, {}).get, ("Params", "Message")))
    ]
    steps = reader.fetch_own_rows(NodeKind.STEP, incomplete_nodes, ("InputData", "OutputData"))
    return {
        node.id: contents.parse_action_call(
            contents.get_call_name(tree, node),
            logs.get(node.id, {}),
            steps.get(node.id, {}),
            find_gap(db, node, "ActionExecutionLog", "Params", logs.get(node.id)),
        )
        for node in nodes
    }


def _load_sub_agent_calls(
    db: Database, reader: NodeTextReader, tree: Tree, nodes: Sequence[Node]
) -> dict[str, SubAgentCall]:
    outputs = reader.fetch_own_rows(NodeKind.STEP, nodes, ["OutputData"])
    unlinked_nodes = (node for node in nodes if not tree.get_children(node))
    inputs = reader.fetch_own_rows(NodeKind.STEP, unlinked_nodes, ["InputData"])
    calls = {}
    for node in nodes:
        message = find_member(parse_or_none(inputs.get(node.id, {}).get("InputData")), "message")
        calls[node.id] = SubAgentCall(
            contents.get_call_name(tree, node),
            message if isinstance(message, str) else None,
            tuple(find_rejections(outputs.get(node.id, {}))),
        )
    return calls


def _load_human_inputs(
    db: Database, _reader: NodeTextReader, _tree: Tree, nodes: Sequence[Node]
) -> dict[str, HumanInput]:
    inputs = {}
    for node in nodes:
        if node.kind is NodeKind.TASK and node.type == "human":
            requests = load_human_requests(db, "Task", node.id)
            gap = ContentGap.UNREADABLE if requests is None else None
            inputs[node.id] = HumanInput(tuple(requests or ()), gap)
    return inputs


_LOADERS: dict[ItemKind, Callable[..., Mapping[str, EntryContent]]] = {
    ItemKind.REQUEST: exchanges.load_requests,
    ItemKind.TURN: load_model_replies,
    ItemKind.PROMPT: load_model_replies,
    ItemKind.ACTION: load_action_calls,
    ItemKind.SUB_AGENT: _load_sub_agent_calls,
    ItemKind.STEP: _load_human_inputs,
    ItemKind.ANSWER: exchanges.load_answers,
}
