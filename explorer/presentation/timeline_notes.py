"""Describes a node's times for the timeline, including inconsistent ones."""

from typing import NamedTuple

from explorer.domain.nodes import Node, NodeFlag
from explorer.domain.status import UNFINISHED_STATUSES, UNSTARTED_STATUSES, Status
from explorer.domain.tree import Tree
from explorer.presentation import formatting
from explorer.presentation.flags import get_flag_label


class TimeAnomaly(NamedTuple):
    label: str
    description: str


def format_timing(tree: Tree, node: Node, *, is_critical: bool) -> str:
    (start_time, end_time), origin = (
        tree.get_time_range(node),
        tree.get_time_range(tree.root)[0],
    )
    if not (start_time and end_time and origin):
        return format_untimed_label(node).capitalize()
    timestamps = {"Starts": node.started, "Ends": node.ended}
    lines = [
        f"{label} at {formatting.format_timedelta(timestamp - origin)}"
        for label, timestamp in timestamps.items()
        if timestamp
    ]
    if duration := formatting.format_duration(tree.get_elapsed(node)):
        lines.append(f"Takes {duration}" if node.ended else f"{duration} so far")
    if anomaly := find_time_anomaly(node):
        lines.append(anomaly.description)
    elif node.status in UNFINISHED_STATUSES:
        lines.append("Has not ended")
    if node.ended and end_time > max(node.ended, node.started or node.ended):
        lines.append(
            f"What it started goes on until {formatting.format_timedelta(end_time - origin)}"
        )
    if is_critical:
        lines.append("On the critical path")
    return "\n".join(lines)


def format_untimed_label(node: Node) -> str:
    if node.status is Status.WAITING:
        return "waiting"
    return "not started" if node.status in UNSTARTED_STATUSES else "no times"


def find_time_anomaly(node: Node) -> TimeAnomaly | None:
    """Returns the inconsistency in the timestamps of `node`, or None."""
    if NodeFlag.TIME_OUT_OF_RANGE in node.flags:
        return TimeAnomaly(
            get_flag_label(NodeFlag.TIME_OUT_OF_RANGE), "Its stored start or end is out of range"
        )
    if node.started and node.ended and node.ended < node.started:
        return TimeAnomaly(
            "ends first", "Its end is stored as before its start: clocks can disagree"
        )
    if node.started and not node.ended and node.status not in UNFINISHED_STATUSES:
        return TimeAnomaly("no end", "No end is stored")
    if node.ended and not node.started and node.status not in UNSTARTED_STATUSES:
        return TimeAnomaly("no start", "No start is stored")
    return None
