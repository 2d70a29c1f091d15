"""The icon and colour of each status and each type of node."""

from explorer.domain.nodes import Node
from explorer.domain.stalls import Stall
from explorer.domain.status import Status
from explorer.domain.tree import Tree

STALLED_STYLE = ("triangle-alert", "warning")
STATUS_STYLES = {
    Status.COMPLETED: ("circle-check", "good"),
    Status.FAILED: ("circle-x", "bad"),
    Status.RUNNING: ("loader-circle", "accent"),
    Status.WAITING: ("hourglass", "warning"),
    Status.REPLIED: ("message-circle", "good"),
    Status.PENDING: ("circle-dashed", "muted"),
    Status.SKIPPED: ("circle-slash", "muted"),
    Status.BLOCKED: ("ban", "warning"),
    Status.CANCELLED: ("circle-minus", "muted"),
    Status.UNKNOWN: ("circle-question-mark", "muted"),
}
_TYPE_ICONS: dict[str | None, str] = {
    "agent": "bot",
    "workflow": "workflow",
    "taskgraph": "workflow",
    "loop": "repeat",
    "prompt": "sparkles",
    "action": "zap",
    "decision": "git-branch",
    "human": "user",
    "chat": "message-circle",
    "tool": "wrench",
    "validation": "shield-check",
    None: "circle-question-mark",
}


def get_type_icon(node: Node) -> str:
    return _TYPE_ICONS.get(node.type, "square")


def get_status_style(
    node: Node, failure_count: int = 0, stall: Stall | None = None
) -> tuple[str, str]:
    """Returns an icon name and a colour role: a warning for a success with `failure_count` > 0."""
    icon, role = STALLED_STYLE if stall else STATUS_STYLES[node.status]
    return icon, "warning" if (failure_count or node.has_failure) and role == "good" else role


def get_node_style(tree: Tree, node: Node) -> tuple[str, str]:
    """Returns `get_status_style` with the failures and the stall that `tree` has for `node`."""
    return get_status_style(node, tree.count_failures_below(node), tree.stalls.get(node.id))
