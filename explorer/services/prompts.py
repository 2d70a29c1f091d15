"""Loads prompts, compares them, and measures what fills their context windows."""

from collections.abc import Iterator, Sequence

from explorer.analysis.transcript.context import build_turn_context
from explorer.analysis.transcript.prompt_diff import compare_prompts
from explorer.common.errors import ExplorerError
from explorer.common.jobs import report_progress
from explorer.database.queries.limits import load_model_limits
from explorer.database.queries.prompts import load_endpoint, stream_prompts
from explorer.domain.findings import Endpoint
from explorer.domain.limits import ModelLimits
from explorer.domain.nodes import LogKind, Node
from explorer.domain.transcript.outline import is_turn, list_turns
from explorer.domain.transcript.prompts import Prompt, PromptDiff, TurnContext
from explorer.domain.tree import Tree
from explorer.services.session import Session
from explorer.services.trees import TreeScope, load_tree


def has_prompt(node: Node) -> bool:
    """Returns whether `node` is a model call, whether or not its prompt run exists."""
    return node.type == "prompt" or node.log_kind is LogKind.PROMPT


def load_prompt_endpoint(session: Session, node: Node) -> Endpoint:
    """Returns the model and vendor that `node`, a model call, used."""
    return session.masker.mask_value(load_endpoint(session.database, node.log_id or ""))


def list_own_prompts(tree: Tree, root: Node) -> list[Node]:
    """Returns the model calls of `root`, a run or workflow, without those of its child runs."""
    nodes = filter(has_prompt, tree.get_subtree(root))
    return [node for node in nodes if tree.get_nearest_root(node).id == root.id]


def find_previous_prompt(tree: Tree, node: Node) -> Node | None:
    """Returns the turn before the turn `node`, or the iteration before the iteration `node`."""
    parent = tree.get_parent(node)
    if parent is None:
        return None
    siblings = list_turns(tree, parent) if is_turn(node) else tree.get_iterations(parent)
    previous_node = None
    for sibling in filter(has_prompt, siblings):
        if sibling.id == node.id:
            return previous_node
        previous_node = sibling
    return None


def load_prompt(session: Session, tree: Tree, node: Node) -> Prompt:
    """Returns the settings and messages of `node`. Raises `ExplorerError` unless `has_prompt`."""
    return _load_prompts(session, tree, [node])[0]


def diff_prompts(
    session: Session, tree: Tree, node: Node, baseline: Prompt | None = None
) -> PromptDiff:
    """Returns what `node` was sent that `baseline` was not. The default is its previous turn.

    `baseline` may come from any run of any session.
    """
    previous_node = None if baseline else find_previous_prompt(tree, node)
    if previous_node is None:
        return compare_prompts(baseline, load_prompt(session, tree, node))
    return compare_prompts(*_load_prompts(session, tree, [previous_node, node]))


def diff_prompts_by_id(session: Session, node_id: str, baseline_id: str | None) -> PromptDiff:
    """Returns `diff_prompts` for IDs as a user typed them."""
    # Both trees are loaded first, so that each prompt is masked by both runs' parameters.
    tree, node = load_tree(session, node_id, TreeScope.NEAREST_ROOT)
    baseline = None
    if baseline_id is not None:
        baseline = load_prompt(session, *load_tree(session, baseline_id, TreeScope.NEAREST_ROOT))
    return diff_prompts(session, tree, node, baseline)


def load_turn_contexts(
    session: Session, tree: Tree, nodes: Sequence[Node]
) -> Iterator[TurnContext]:
    """Streams the context composition of `nodes`, such as `list_own_prompts`, in order."""
    calls = filter(None, map(tree.get_prompt_run, nodes))
    limits = load_model_limits(session.database, (call.model_id for call in calls))
    for index, (prompt, record) in enumerate(stream_prompts(session.database, tree, nodes)):
        report_progress("Measuring the context", index, len(nodes))
        key = record.get("ModelID"), record.get("VendorID")
        yield build_turn_context(prompt, record, limits.get(key, ModelLimits()))


def _load_prompts(session: Session, tree: Tree, nodes: Sequence[Node]) -> list[Prompt]:
    for node in nodes:
        if not has_prompt(node):
            raise ExplorerError(
                f"Node {node.id} is not a model call. Use a prompt's step, task or iteration."
            )
    prompts = stream_prompts(session.database, tree, nodes, session.masker.mask_text)
    return [prompt for prompt, _ in prompts]
