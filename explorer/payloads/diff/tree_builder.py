"""Builds the tree of changes between two JSON texts.

Each level is split into raw slices, and equal slices are dropped unparsed. A pair of scalars is
decided directly, unless its spelling is ambiguous: then DeepDiff decides it.
"""

import re
from collections.abc import Collection, Iterable
from itertools import chain, compress, repeat
from operator import attrgetter, eq, ne
from typing import Any, NamedTuple

from msgspec import Raw

from explorer.common.errors import LimitExceededError
from explorer.common.jobs import run_checkpoint
from explorer.payloads.diff.changes import (
    Change,
    ChangeKind,
    ChangePage,
    PagedChanges,
    is_large_change,
    split_into_pages,
)
from explorer.payloads.diff.children import ContainerComparer, is_reordered
from explorer.payloads.diff.ignoring import Patterns, filter_patterns, parse_patterns
from explorer.payloads.diff.members import MIN_BATCH_SIZE, MemberParser, read_columns
from explorer.payloads.diff.scalars import approximate_scalars, find_unequal_scalars
from explorer.payloads.ignore_rules import NO_IGNORE_RULES, IgnoreRules
from explorer.payloads.values import (
    DEPTH_LIMIT_MESSAGE,
    MAX_DEPTH,
    Json,
    check_depth,
    encode_raw,
    is_json_equal,
    reformat_json,
)

_MAX_BATCH_SIZE = 500  # values between checkpoints; their members also fit the CPU's cache
_MAX_COLUMN_COUNT = 64
_MIN_PAGED_INPUT_BYTES = 2_500_000  # of both sides together
_MAX_UNCOMPRESSED_COUNT = 150_000  # changes, of about 280 bytes each
_SPACING_PATTERN = re.compile(rb"[\[{](\s*)(?:[^:,]*[:,](\s*))?")
_get_children = attrgetter("children")


def diff_json(before: Json, after: Json, rules: IgnoreRules = NO_IGNORE_RULES) -> Change:
    """Returns the root change from `before` to `after`. Unchanged slices are not validated."""
    old, new = encode_raw(before), encode_raw(after)
    if _detect_spacing(old) != _detect_spacing(new):
        old, new = encode_raw(reformat_json(old)), encode_raw(reformat_json(new))
    root = Change("", "", old, new)
    if old != new:
        _TreeBuilder(len(old) + len(new), rules).build_tree(root)
    return root


def _detect_spacing(raw: Raw) -> tuple[bytes, ...] | None:
    match = _SPACING_PATTERN.match(bytes(memoryview(raw)[:1000]))
    return match.groups(b"") if match else None


class _Batch(NamedTuple):
    changes: list[Change]  # each has both sides, with different text
    depth: int
    patterns: Patterns


class _TreeBuilder:
    """Descends where the text differs, a batch of values at a time.

    In a large input, the members of a large container are completed one page at a time, so that
    each page can be compressed before the next is built.
    """

    def __init__(self, input_size: int, rules: IgnoreRules) -> None:
        self._rules = rules
        self._parser = MemberParser(input_size)
        self._comparer = ContainerComparer(self._parser, ignores_order=rules.ignores_order)
        self._is_paged = input_size >= _MIN_PAGED_INPUT_BYTES
        self._pending: list[_Batch] = []
        self._large_containers: list[_Batch] = []  # pending, with one change each
        self._containers: list[Change] = []  # parents precede their children
        self._ambiguous_leaves: list[Change] = []
        self._change_count = 0

    def build_tree(self, root: Change) -> None:
        self._pending.append(_Batch([root], 0, parse_patterns(self._rules)))
        self._complete_pending()
        paged_containers = []
        while self._large_containers:
            batch = self._large_containers.pop()
            paged_containers.append((batch.changes[0], self._build_pages(batch)))
        for container, pages in reversed(paged_containers):
            _attach_pages(container, pages)

    def _build_pages(self, batch: _Batch) -> list[ChangePage | list[Change]]:
        (container,), depth, patterns = batch
        assert container.before is not None
        assert container.after is not None
        members = self._comparer.iterate_differing_members(
            container.before, container.after, patterns
        )
        pages: list[ChangePage | list[Change]] = []
        for changes in split_into_pages(members):
            self._enqueue_children(changes, depth + 1, patterns)
            self._complete_pending()
            if self._change_count > _MAX_UNCOMPRESSED_COUNT and not is_large_change(changes[0]):
                page = ChangePage(_prune_changes(changes), compress=True)
                pages.append(page)
                for change in changes if page.is_compressed else ():
                    change.children = ()  # `members` can still refer to `change`
            else:
                pages.append(changes)
        return pages

    def _complete_pending(self) -> None:
        """Compares the pending values and their descendants, but defers large containers."""
        while self._pending:
            run_checkpoint()
            batch = self._pending.pop()
            if batch.depth > MAX_DEPTH + 1:
                raise LimitExceededError(DEPTH_LIMIT_MESSAGE)
            first = batch.changes[0]
            if self._is_paged and is_large_change(first) and _has_common_container_type(first):
                self._large_containers.append(batch)
            else:
                self._compare_batch(batch)
        self._decide_ambiguous_leaves()
        self._prune_containers()

    def _compare_batch(self, batch: _Batch) -> None:
        changes, depth, patterns = batch
        old: list[Any] = [change.before for change in changes]
        new: list[Any] = [change.after for change in changes]
        if self._compare_scalars(changes, old, new) or (
            len(changes) >= MIN_BATCH_SIZE and self._compare_records(batch, old, new)
        ):
            return
        children: list[Change] = []
        for change, before, after in zip(changes, old, new, strict=True):
            children += self._compare_value(change, before, after, patterns)
        self._enqueue_children(children, depth + 1, patterns)

    def _compare_scalars(self, changes: list[Change], old: list[Raw], new: list[Raw]) -> bool:
        old_values = approximate_scalars(old)
        if not (old_values and (new_values := approximate_scalars(new))):
            return False
        changed = ChangeKind.CHANGED
        for change in changes:
            change.kind = changed
        self._ambiguous_leaves += compress(changes, map(eq, old_values, new_values))
        return True

    def _compare_records(self, batch: _Batch, old: list[Raw], new: list[Raw]) -> bool:
        """Compares by column. Returns False unless all fields occur in the first pair."""
        first_old, first_new = map(self._parser.parse_leading_members, (old[0], new[0]))
        if not (isinstance(first_old, dict) and isinstance(first_new, dict)):
            return False
        names = tuple(first_old | first_new)
        if not (
            len(names) <= _MAX_COLUMN_COUNT
            and (old_columns := read_columns(old, names, allow_other_fields=False))
            and (new_columns := read_columns(new, names, allow_other_fields=False))
        ):
            return False
        for change in batch.changes:
            change.children = []
        self._containers += batch.changes
        for name, old_column, new_column in zip(names, old_columns, new_columns, strict=True):
            if old_column != new_column:
                mask = list(map(ne, old_column, new_column))
                keys = repeat(name)
                before, after = compress(old_column, mask), compress(new_column, mask)
                children = list(map(Change, keys, keys, before, after))
                parents: Iterable[Any] = map(_get_children, compress(batch.changes, mask))
                for siblings, child in zip(parents, children, strict=True):
                    siblings.append(child)
                self._enqueue_children(children, batch.depth + 1, batch.patterns)
        return True

    def _compare_value(
        self, change: Change, before: Raw, after: Raw, patterns: Patterns
    ) -> list[Change]:
        """Returns the members of `change` that may differ, or decides it if it is a leaf."""
        old_start, new_start = memoryview(before)[0], memoryview(after)[0]
        if old_start == new_start and old_start in b"[{":
            children = self._comparer.list_differing_members(before, after, patterns)
            if children:
                change.children = children
                self._containers.append(change)
            return children
        if old_start in b"[{" or new_start in b"[{":
            for side in (before, after):
                check_depth(side)
            change.kind = ChangeKind.CHANGED
        elif not self._compare_scalars([change], [before], [after]):
            self._ambiguous_leaves.append(change)
        return []

    def _enqueue_children(self, children: list[Change], depth: int, patterns: Patterns) -> None:
        self._change_count += len(children)
        groups = _group_by_patterns(children, patterns) if patterns else {(): children}
        for child_patterns, group in groups.items():
            if () in child_patterns:
                for child in group:
                    child.is_moved, child.is_ignored = False, _is_different(child)
                continue
            edited = [
                child
                for child in group
                if child.before
                and child.after
                and not ((child.is_moved or child.is_ignored) and child.before == child.after)
            ]
            for child in group if len(edited) < len(group) else ():
                if child.before is None or child.after is None:
                    check_depth(child.before or child.after or "")
                    child.kind = ChangeKind.REMOVED if child.before else ChangeKind.ADDED
            self._pending += [
                _Batch(edited[start : start + _MAX_BATCH_SIZE], depth, child_patterns)
                for start in range(0, len(edited), _MAX_BATCH_SIZE)
            ]

    def _decide_ambiguous_leaves(self) -> None:
        leaves, self._ambiguous_leaves = self._ambiguous_leaves, []
        text_pairs = [(bytes(leaf.before or b""), bytes(leaf.after or b"")) for leaf in leaves]
        unequal_pairs = find_unequal_scalars(list(dict.fromkeys(text_pairs)))
        for leaf, text_pair in zip(leaves, text_pairs, strict=True):
            leaf.kind = ChangeKind.CHANGED if text_pair in unequal_pairs else ChangeKind.SAME

    def _prune_containers(self) -> None:
        """Sets the `kind` of each container, and drops the children that are equal."""
        same, inside = ChangeKind.SAME, ChangeKind.INSIDE
        while self._containers:
            container = self._containers.pop()
            for child in container.children:
                if child.kind is same:
                    _set_children(container, _prune_changes(container.children))
                    break
            else:
                container.kind = inside if container.children else same


def _has_common_container_type(change: Change) -> bool:
    starts = {memoryview(raw)[0] for raw in (change.before, change.after) if raw}
    return starts in ({ord("[")}, {ord("{")})


def _attach_pages(container: Change, pages: list[ChangePage | list[Change]]) -> None:
    lists = [page for page in pages if isinstance(page, list)]
    if len(lists) == len(pages):
        _set_children(container, _prune_changes(list(chain.from_iterable(lists))))
        return
    children = PagedChanges(
        [
            ChangePage(_prune_changes(page), compress=False) if isinstance(page, list) else page
            for page in pages
        ]
    )
    _set_children(container, children)


def _prune_changes(changes: Collection[Change]) -> list[Change]:
    """Returns the `changes` that differ, moved or are ignored."""
    same = ChangeKind.SAME
    for change in changes:
        if change.is_moved and change.kind is same:
            change.kind = ChangeKind.MOVED
    return [change for change in changes if change.kind is not same or change.is_ignored]


def _set_children(container: Change, children: Collection[Change]) -> None:
    container.children = children
    if any(child.kind is not ChangeKind.SAME for child in children):
        container.kind = ChangeKind.INSIDE
    elif children:
        container.is_ignored = True


def _group_by_patterns(changes: list[Change], patterns: Patterns) -> dict[Patterns, list[Change]]:
    """Groups `changes` by the `patterns` that continue into each, on either side."""
    groups: dict[Patterns, list[Change]] = {}
    for change in changes:
        keys = compress((change.old_key, change.new_key), (change.before, change.after))
        groups.setdefault(filter_patterns(patterns, *keys), []).append(change)
    return groups


def _is_different(change: Change) -> bool:
    before, after = change.before, change.after
    return is_reordered(change) or not (before and after and is_json_equal(before, after))
