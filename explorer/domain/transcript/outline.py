"""The order and nesting of a transcript, which follow from the tree alone."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple
from weakref import WeakKeyDictionary

from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.nodes import LogKind, Node, NodeKind
from explorer.domain.rows import StepRow
from explorer.domain.tree import Tree


class ItemKind(StrEnum):
    REQUEST = "request"
    TURN = "turn"
    PROMPT = "prompt"  # a model call other than an agent's turn
    ACTION = "action"
    SUB_AGENT = "sub_agent"
    LOOP = "loop"
    WORKFLOW = "workflow"
    STEP = "step"  # any other step or task
    ANSWER = "answer"


class TranscriptItem(NamedTuple):
    """An item folds the deeper items after it. A run has two items: its request and its answer."""

    kind: ItemKind
    node: Node
    depth: int = 0
    turn_number: int | None = None  # 1-based within its run; None unless `kind` is `TURN`

    @property
    def key(self) -> tuple[ItemKind, str]:
        """Identifies the item across reloads of the tree."""
        return self.kind, self.node.id


_ITEM_KIND_BY_NODE_TYPE = {
    "prompt": ItemKind.PROMPT,
    "action": ItemKind.ACTION,
    "agent": ItemKind.SUB_AGENT,
    "loop": ItemKind.LOOP,
    "workflow": ItemKind.WORKFLOW,
}
# The tree indexes of each run's turns, by run ID.
_TURN_INDEXES: WeakKeyDictionary[Tree, dict[str, Sequence[int]]] = WeakKeyDictionary()


def is_turn(node: Node) -> bool:
    return isinstance(node.row, StepRow) and node.row.type == "Prompt" and not node.row.parent_id


def list_turns(tree: Tree, run: Node) -> list[Node]:
    """Returns the turns of `run` itself, without those of its sub-agents."""
    return list(filter(is_turn, tree.get_children(run)))


def get_turn_number(tree: Tree, node: Node) -> int | None:
    """Returns the 1-based number of `node` within its run, or None if it is not a turn."""
    if not (is_turn(node) and node.id in tree and (run := tree.get_parent(node))):
        return None
    return bisect_right(get_turn_indexes(tree, run), tree.get_index(node))


def get_turn_indexes(tree: Tree, run: Node) -> Sequence[int]:
    """Returns the tree index of each of `list_turns`, cached for the life of `tree`."""
    indexes = _TURN_INDEXES.setdefault(tree, {})
    if run.id not in indexes:
        indexes[run.id] = array("I", map(tree.get_index, list_turns(tree, run)))
    return indexes[run.id]


def list_turn_steps(tree: Tree, turn: Node) -> list[Node]:
    """Returns the steps between `turn` and the next turn of its run, without their descendants."""
    steps, run = [], tree.get_parent(turn)
    index = tree.get_index(turn) + tree.get_subtree_size(turn)
    while index < len(tree.nodes):
        node = tree.nodes[index]
        if is_turn(node) or node.kind is not NodeKind.STEP or tree.get_parent(node) is not run:
            break
        steps.append(node)
        index += tree.get_subtree_size(node)
    return steps


def leads_to_failure(tree: Tree, node: Node) -> bool:
    """Returns whether `node`, a descendant, or for a turn one of its steps, failed."""
    nodes = [node, *list_turn_steps(tree, node)] if is_turn(node) else [node]
    return any(map(tree.contains_failure, nodes))


def is_call(node: Node) -> bool:
    """Returns whether `node` calls an action, a sub-agent, or a loop over one."""
    return node.kind is not NodeKind.RUN and node.type in ("action", "agent", "loop")


def get_item_kind(node: Node) -> ItemKind:
    """Returns the kind of the item for `node`, unless that is a run."""
    if is_turn(node):
        return ItemKind.TURN
    if node.log_kind is LogKind.PROMPT:
        return ItemKind.PROMPT
    return _ITEM_KIND_BY_NODE_TYPE.get(node.type or "", ItemKind.STEP)


def build_outline(tree: Tree, root: Node) -> list[TranscriptItem]:
    """Returns the items of `root`, a run or workflow, in reading order."""
    items = [TranscriptItem(ItemKind.REQUEST, root)]
    pending = [TranscriptItem(ItemKind.ANSWER, root), *reversed(_list_child_items(tree, root, 0))]
    while pending:
        items.append(item := pending.pop())
        if item.kind is ItemKind.REQUEST:
            pending.append(item._replace(kind=ItemKind.ANSWER))
            pending += reversed(_list_child_items(tree, item.node, item.depth))
        elif item.kind is not ItemKind.ANSWER and tree.get_children(item.node):
            pending += reversed(_list_child_items(tree, item.node, item.depth + 1))
    return items


def _list_child_items(tree: Tree, parent: Node, depth: int) -> list[TranscriptItem]:
    items, turn_count = [], 0
    for child in iterate_with_checkpoints(tree.get_children(parent)):
        if is_turn(child):
            turn_count += 1
            items.append(TranscriptItem(ItemKind.TURN, child, depth, turn_count))
        elif child.kind is NodeKind.RUN:
            # Without a step of its own, a child run would read as part of its parent.
            child_depth = depth + (parent.kind is NodeKind.RUN)
            items.append(TranscriptItem(ItemKind.REQUEST, child, child_depth))
        elif isinstance(child.row, StepRow) and child.row.graph_id in tree and not child.error:
            items += _list_child_items(tree, child, depth + bool(turn_count))
        elif child.type != "validation" or child.error or tree.get_children(child):
            items.append(TranscriptItem(get_item_kind(child), child, depth + bool(turn_count)))
    return items
