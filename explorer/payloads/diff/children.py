"""Lists the members of two containers: those that may differ, or all of them."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, compress, count, starmap
from operator import ne

from msgspec import Raw

from explorer.payloads.chunks import ChunkedContainer, get_member_limit, split_if_wide
from explorer.payloads.diff import wide_lists, wide_objects
from explorer.payloads.diff.changes import Change, ChangeKind, PagedChanges
from explorer.payloads.diff.ignoring import Patterns, remove_ignored_members
from explorer.payloads.diff.lists import align_lists
from explorer.payloads.diff.members import MemberParser
from explorer.payloads.values import Fields, Members, parse_members


class ContainerComparer:
    """Pairs the members of two objects or two lists."""

    def __init__(self, parser: MemberParser, *, ignores_order: bool) -> None:
        self._parser, self._ignores_order = parser, ignores_order

    def list_differing_members(self, before: Raw, after: Raw, patterns: Patterns) -> list[Change]:
        old, new = self._parser.select_fields(before, after) or self._parser.parse_pair(
            before, after
        )
        return self._compare_members(old, new, patterns)

    def iterate_differing_members(
        self, before: Raw, after: Raw, patterns: Patterns
    ) -> Iterable[Change]:
        """Like `list_differing_members`, but never holds all the members of a wide container."""
        if fields := self._parser.select_fields(before, after):
            return _list_differing_fields(*fields)
        needs_all_items = self._ignores_order and memoryview(before)[0] == ord("[")
        old, new = (
            None if needs_all_items else self._parser.split_if_wide(raw) for raw in (before, after)
        )
        if not (old or new):
            return self._compare_members(*self._parser.parse_pair(before, after), patterns)
        old, new = old or ChunkedContainer(before), new or ChunkedContainer(after)
        if old.is_object:
            rows = wide_objects.join_fields(old, new)
            return (Change(key, key, old_value, new_value) for key, old_value, new_value in rows)
        window_size = get_member_limit(max(before, after, key=len))
        compare_items = partial(self._list_differing_items, patterns=patterns)
        return wide_lists.iterate_differing_items(old, new, window_size, compare_items)

    def _compare_members(self, old: Members, new: Members, patterns: Patterns) -> list[Change]:
        if isinstance(old, dict) and isinstance(new, dict):
            return _list_differing_fields(old, new)
        assert isinstance(old, list)
        assert isinstance(new, list)
        return self._list_differing_items(old, new, (0, 0), patterns)

    def _list_differing_items(
        self, old: list[Raw], new: list[Raw], offsets: tuple[int, int], patterns: Patterns
    ) -> list[Change]:
        old_offset, new_offset = offsets
        items, moved_indexes = align_lists(
            remove_ignored_members(old, patterns, old_offset),
            remove_ignored_members(new, patterns, new_offset),
            self._parser,
            ignores_order=self._ignores_order,
        )
        changes = list(starmap(Change, items))
        for change in changes if moved_indexes else ():
            if change.new_key in moved_indexes and change.after is not None:
                change.is_moved, change.is_ignored = not self._ignores_order, self._ignores_order
        if patterns:
            changes = list(_merge_unchanged_items(changes, old, len(old)))
            for change in changes:
                change.before = change.before and old[int(change.old_key)]
                change.after = change.after and new[int(change.new_key)]
            changes = [each for each in changes if each.before != each.after or is_reordered(each)]
        for change in changes if old_offset or new_offset else ():
            change.old_key = int(change.old_key) + old_offset
            change.new_key = int(change.new_key) + new_offset
        return changes


def is_reordered(change: Change) -> bool:
    """Returns whether the list item `change` moved. Valid until the change is compared."""
    return change.is_moved or change.is_ignored


def iterate_members(change: Change) -> Iterator[Change]:
    """Yields every member of the object or list `change`. A moved item is at its new index."""
    if change.is_ignored and not change.children and change.after not in (None, change.before):
        change = Change("", "", None, change.after)  # not compared, so no members correspond
    raw = change.before or change.after or Raw()
    fields: Iterable[tuple[str | int, Raw]]
    if not (container := split_if_wide(raw)):
        members = parse_members(raw)
        assert members is not None
        if isinstance(members, list) and change.children:
            return _merge_unchanged_items(change.children, members, len(members))
        fields = members.items() if isinstance(members, dict) else enumerate(members)
    elif container.is_object:
        fields = ((key, value) for key, value, _ in wide_objects.join_fields(container) if value)
    else:
        items = chain.from_iterable(container.iterate_chunks())
        if change.children:
            return _merge_unchanged_items(change.children, items, container.member_count)
        fields = enumerate(items)
    if change.children:
        return _merge_unchanged_fields(change.children, fields)
    has_old, has_new = change.before is not None, change.after is not None
    kind = ChangeKind.SAME if has_old and has_new else change.kind
    return (
        Change(key, key, value if has_old else None, value if has_new else None, kind)
        for key, value in fields
    )


def _merge_unchanged_items(
    changes: Iterable[Change], old: Iterable[Raw], old_count: int
) -> Iterator[Change]:
    """Yields `changes` and the other items of `old`, which fill the free indexes in order."""
    unchanged_mask = bytearray(b"\1") * old_count
    for change in changes:
        if change.before is not None:
            unchanged_mask[int(change.old_key)] = 0
    unchanged_items = compress(enumerate(old), unchanged_mask)
    next_index = 0
    for change in changes:
        new_index = int(change.new_key)
        if next_index < new_index:
            for j, (i, item) in zip(range(next_index, new_index), unchanged_items, strict=False):
                yield Change(i, j, item, item)
        yield change
        next_index = new_index + (change.after is not None)
    for j, (i, item) in zip(count(next_index), unchanged_items):
        yield Change(i, j, item, item)


def _merge_unchanged_fields(
    changes: Iterable[Change], old: Iterable[tuple[str | int, Raw]]
) -> Iterator[Change]:
    """Yields a change for each field of `old`, then the added fields."""
    if not isinstance(changes, PagedChanges):
        changes_by_key = {change.new_key: change for change in changes}
        for key, value in old:
            is_changed = key in changes_by_key
            yield changes_by_key.pop(key) if is_changed else Change(key, key, value, value)
        yield from changes_by_key.values()
        return
    remaining_fields = iter(old)  # paged changes are in the same order
    for change in changes:
        for key, value in remaining_fields:
            if key == change.new_key:
                break
            yield Change(key, key, value, value)
        yield change
    yield from (Change(key, key, value, value) for key, value in remaining_fields)


def _list_differing_fields(old: Fields, new: Fields) -> list[Change]:
    if list(old) == list(new):  # avoids look-ups, which miss the CPU's cache in a large object
        fields = zip(old, old, old.values(), new.values(), strict=True)
        return list(starmap(Change, compress(fields, map(ne, old.values(), new.values()))))
    changes = [
        Change(key, key, value, other)
        for key, value in old.items()
        if value != (other := new.get(key))
    ]
    return changes + [Change(key, key, None, new[key]) for key in new if key not in old]
