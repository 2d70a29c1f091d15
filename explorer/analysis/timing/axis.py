"""Maps a run's timestamps to positions from 0 to 1, collapsing long idle intervals."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from heapq import nlargest
from itertools import pairwise
from math import ceil, floor
from operator import itemgetter
from typing import NamedTuple

from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.nodes import Node
from explorer.domain.tree import Tree

_WAITING_TYPES = ("human", "wait", "external")  # task types whose duration is idle time
_MIN_COLLAPSED_SECONDS = 30.0
_MAX_COLLAPSED_SEGMENTS = 40
_COLLAPSED_WIDTH, _MAX_TOTAL_COLLAPSED_WIDTH = 0.16, 0.4
_OPEN_END_WIDTH = 0.07  # axis fraction reserved for unfinished nodes
_UNIT_MILLISECONDS = (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000))
_TICK_INTERVALS = (  # in milliseconds
    *(digit * 10**power for power in range(4) for digit in (1, 2, 5)),
    *(count * unit for unit in (1000, 60_000) for count in (10, 15, 30, 60, 120, 300)),
    *(43_200_000, *(86_400_000 * 2**power for power in range(24))),
)


class AxisSegment(NamedTuple):
    """Maps `start`..`end`, in seconds from the origin, to the positions `left`..`right`."""

    start: float
    end: float
    left: float
    right: float


class TimeAxis:
    """A piecewise linear axis from 0 to `width`, on which `idle_intervals` are collapsed."""

    def __init__(
        self,
        origin: datetime,
        duration_seconds: float,
        idle_intervals: Sequence[tuple[float, float]],
        width: float,
    ) -> None:
        self.origin = origin
        collapsed_width = (
            min(_COLLAPSED_WIDTH, _MAX_TOTAL_COLLAPSED_WIDTH / len(idle_intervals))
            if idle_intervals
            else 0
        )
        bounds = [
            0.0,
            *(offset for interval in idle_intervals for offset in interval),
            duration_seconds,
        ]
        spans = list(pairwise(bounds))  # linear and collapsed segments alternate
        # A zero duration cannot be scaled, so the minimum is 1 ms.
        durations = [max(end - start, 0.001) for start, end in spans]
        scale = (width - collapsed_width * len(idle_intervals)) / sum(durations[::2])
        self.segments: list[AxisSegment] = []
        left = 0.0
        for index, (start, _) in enumerate(spans):
            right = left + (collapsed_width if index % 2 else durations[index] * scale)
            self.segments.append(AxisSegment(start, start + durations[index], left, right))
            left = right
        self.collapsed_segments = self.segments[1::2]
        self._start_offsets = [segment.start for segment in self.segments]
        self._left_positions = [segment.left for segment in self.segments]
        self.seconds_per_width = 1 / scale  # the scale of the linear segments

    def map_timestamp(self, timestamp: datetime) -> float:
        return self.map_offset((timestamp - self.origin).total_seconds())

    def map_offset(self, offset_seconds: float) -> float:
        start, end, left, right = self.segments[
            max(0, bisect_right(self._start_offsets, offset_seconds) - 1)
        ]
        return left + (offset_seconds - start) / (end - start) * (right - left)

    def get_offset_at(self, position: float) -> float:
        """Returns the seconds from the origin at `position`; the inverse of `map_offset`."""
        start, end, left, right = self.segments[
            max(0, bisect_right(self._left_positions, position) - 1)
        ]
        return start + (position - left) / (right - left) * (end - start)

    def generate_ticks(
        self, min_position: float, max_position: float, min_spacing: float
    ) -> Iterator[tuple[float, str]]:
        """Yields the position and label of each tick, at least `min_spacing` apart.

        Labels after a collapsed segment are relative to its end and start with a plus sign.
        """
        step = min(
            step
            for step in _TICK_INTERVALS
            if step >= min(min_spacing * self.seconds_per_width * 1000, _TICK_INTERVALS[-1])
        )
        spacing = step / 1000 / self.seconds_per_width
        for segment in self.segments[::2]:
            is_after_break = segment is not self.segments[0]
            first_tick = max(ceil((min_position - segment.left) / spacing), int(is_after_break))
            for count in range(
                first_tick, floor((min(max_position, segment.right) - segment.left) / spacing) + 1
            ):
                yield (
                    segment.left + count * spacing,
                    "+" * is_after_break + _format_tick_label(count * step),
                )


def build_time_axis(tree: Tree) -> TimeAxis | None:
    """Returns the axis of `tree`, or None if it has no timestamps.

    The current time is not used, so the axis of a crashed run does not grow.
    """
    origin, end_time = tree.get_time_range(tree.root)
    if not (origin and end_time):
        return None
    origin, duration_seconds = min(origin, end_time), abs(end_time - origin).total_seconds()
    idle_intervals = (
        _find_idle_intervals(tree, origin) if duration_seconds >= _MIN_COLLAPSED_SECONDS else []
    )
    busy_seconds = duration_seconds - sum(end - start for start, end in idle_intervals)
    long_intervals = [
        (start, end)
        for start, end in idle_intervals
        if end - start >= max(_MIN_COLLAPSED_SECONDS, busy_seconds / 2)
    ]
    collapsed_intervals = sorted(
        nlargest(
            _MAX_COLLAPSED_SEGMENTS, long_intervals, key=lambda interval: interval[1] - interval[0]
        )
    )
    if duration_seconds - sum(end - start for start, end in collapsed_intervals) < 0.001:
        collapsed_intervals = []  # no linear segment would remain
    return TimeAxis(
        origin,
        max(duration_seconds, 0.001),
        collapsed_intervals,
        1 - _OPEN_END_WIDTH * tree.is_unfinished,
    )


def _find_idle_intervals(tree: Tree, origin: datetime) -> list[tuple[float, float]]:
    """Returns the intervals in which no node starts or ends and no timed leaf is working."""
    busy_intervals: list[tuple[float, float]] = []
    for node in iterate_with_checkpoints(tree.nodes):
        offsets = [
            (timestamp - origin).total_seconds()
            for timestamp in (node.started, node.ended)
            if timestamp
        ]
        if offsets and node.type not in _WAITING_TYPES and not _has_timed_children(tree, node):
            busy_intervals.append((min(offsets), max(offsets)))
        else:
            busy_intervals += zip(offsets, offsets, strict=True)
    busy_intervals.sort(key=itemgetter(0))
    idle_intervals, busy_until = [], 0.0
    for start, end in iterate_with_checkpoints(busy_intervals):
        if start > busy_until:
            idle_intervals.append((busy_until, start))
        busy_until = max(busy_until, end)
    return idle_intervals


def _has_timed_children(tree: Tree, node: Node) -> bool:
    return any(tree.get_time_range(child)[0] for child in tree.get_children(node))


def _format_tick_label(milliseconds: int) -> str:
    if milliseconds < 1000:
        return f"{milliseconds} ms" if milliseconds else "0"
    parts = []
    for name, unit in _UNIT_MILLISECONDS:
        count, milliseconds = divmod(milliseconds, unit)
        parts += [f"{count} {name}"] * bool(count)
    return " ".join(parts + [f"{milliseconds / 1000:g} s"] * bool(milliseconds))
