"""Names a node for the window, without the generic parts of its stored title."""

import re

from explorer.domain.nodes import Node
from explorer.domain.rows import StepRow
from explorer.domain.transcript.outline import get_turn_number, is_turn
from explorer.domain.tree import Tree

_GENERIC_TURN_NAME = "Execute Agent Prompt"
_STEP_TYPE_PREFIX = re.compile(r"^Execute (?:Action|(?:Parallel )?Sub-Agent): (?=.)")


def is_unnamed_turn(node: Node) -> bool:
    """Returns whether `node` is a turn with the step name that MJ gives to every turn."""
    return is_turn(node) and node.name.endswith(_GENERIC_TURN_NAME)


def format_node_name(tree: Tree, node: Node) -> str:
    """Returns the name that every pane shows for `node`, such as "Turn 2" or "Web Search"."""
    name = _STEP_TYPE_PREFIX.sub("", _strip_agent_path(tree, node))
    turn_number = get_turn_number(tree, node) if is_unnamed_turn(node) else None
    return f"Turn {turn_number:,}" if turn_number else name


def format_qualified_name(tree: Tree, node: Node) -> str:
    """Like `format_node_name`, but a sub-agent's turn names its run: "Turn 2 of Writer"."""
    name = format_node_name(tree, node)
    run = tree.get_parent(node) if is_unnamed_turn(node) and node.id in tree else None
    return f"{name} of {run.name}" if run and run is not tree.root else name


def _strip_agent_path(tree: Tree, node: Node) -> str:
    """Returns the title of `node` without the "Planner → Writer: " of a sub-agent's step."""
    run = tree.rows.runs.get(node.row.run_id) if isinstance(node.row, StepRow) else None
    if not (run and (agent_name := tree.rows.names.get(run.agent_id))):
        return node.title
    ancestor_path, _, step_name = node.title.partition(f"{agent_name}: ")
    is_agent_path = not ancestor_path or ancestor_path.endswith(" → ")
    return step_name if step_name and is_agent_path else node.title
