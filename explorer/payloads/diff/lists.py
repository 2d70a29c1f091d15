"""Pairs the items of two lists: by equal text, by ID, by value, by fields, then by similarity.

The longest sequence of matches that keeps its order is stationary. The other matches are moves.
"""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import compress, count, pairwise, zip_longest
from math import ceil, log
from operator import ne
from typing import NamedTuple

from msgspec import Raw

from explorer.common.jobs import iterate_with_checkpoints
from explorer.payloads.diff import alignment, records
from explorer.payloads.diff.alignment import DiffRange, IndexPair, MatchingBlock
from explorer.payloads.diff.ignoring import hash_ignoring_order
from explorer.payloads.diff.members import MemberParser
from explorer.payloads.diff.scalars import approximate_scalars
from explorer.payloads.values import canonicalize_json, is_json_equal

_MAX_SHORT_LIST_LENGTH = 64  # a longer list is first aligned on raw text, which needs no parsing
_MAX_CANONICALIZED_BYTES = 4_096  # a larger item is cheaper to split than to canonicalize
_CONTEXT_ITEM_COUNT = 16  # unchanged items that show which field values are common
_MIN_DENSE_NUMBER_COUNT = 1_000  # among this many edited numbers, some are equal by chance
_MIN_REPETITIVE_NUMBER_COUNT = 6  # the same, if values repeat within each list
_NUMBER_STARTS = b"-0123456789"

# Old index, new index, old text and new text. An absent item has its insertion index.
ItemPair = tuple[int, int, Raw | None, Raw | None]
_Matches = dict[int, int]  # the new index of each old index


class ListAlignment(NamedTuple):
    items: Iterable[ItemPair]  # added, removed, moved or possibly edited, in the new list's order
    moved_indexes: frozenset[int] = frozenset()  # in the new list


def align_lists(
    old: list[Raw], new: list[Raw], parser: MemberParser, *, ignores_order: bool = False
) -> ListAlignment:
    """Returns the items that differ. With `ignores_order`, nested lists match in any order."""
    edited_indexes = None
    if len(old) == len(new):
        edited_indexes = list(compress(count(), map(ne, old, new)))
        before, after = (list(map(items.__getitem__, edited_indexes)) for items in (old, new))
        if not before or (
            _are_numbers_unrelated(before, after, (old, new), ignores_order)
            if memoryview(before[0])[0] in _NUMBER_STARTS
            else _is_edited_in_place(before, after, (old, new), parser)
        ):
            return ListAlignment(zip(edited_indexes, edited_indexes, before, after, strict=True))
    diff_ranges = list(_find_text_diff_ranges(old, new, edited_indexes))
    start, old_end, _, new_end = diff_ranges[0]
    if len(diff_ranges) == 1 and start == old_end:
        return ListAlignment((start, j, None, new[j]) for j in range(start, new_end))
    return _ItemMatcher(old, new, diff_ranges, parser).align_items(ignores_order)


class _ItemMatcher:
    """Matches the items in `diff_ranges`. The items between those ranges have equal text."""

    def __init__(
        self, old: list[Raw], new: list[Raw], diff_ranges: list[DiffRange], parser: MemberParser
    ) -> None:
        self._old, self._new, self._diff_ranges, self._parser = old, new, diff_ranges, parser
        self._unmatched_old = [i for start, end, _, _ in diff_ranges for i in range(start, end)]
        self._unmatched_new = [j for _, _, start, end in diff_ranges for j in range(start, end)]
        self._matches: _Matches = {}
        self._old_ids: dict[int, bytes | None] = {}
        self._new_ids: dict[int, bytes | None] = {}

    def align_items(self, ignores_order: bool) -> ListAlignment:
        has_choice = len(self._unmatched_old) * len(self._unmatched_new) > 1
        self._match_by_id()
        value_matches = (
            self._match_values(ignores_order) if has_choice or len(self._diff_ranges) > 1 else {}
        )
        items, moved_indexes = self._select_alignment({} if ignores_order else value_matches)
        if (
            len(self._old) == len(self._new)
            and any(i != j for i, j, _, _ in items)
            and all(map(is_json_equal, self._old, self._new))
        ):
            return ListAlignment(())  # formatting differences were misread as a move
        return ListAlignment(items, moved_indexes)

    def _match_values(self, ignores_order: bool) -> _Matches:
        """Returns the matches of equal values that the alignment of their range did not find."""
        is_long = len(self._unmatched_old) * len(self._unmatched_new) > alignment.MAX_COMPARISONS
        if is_long and not ignores_order:  # cheaper than canonicalizing each record
            self._match_by_fields()
        old_keys, new_keys = self._compute_keys(_canonicalize_item)
        self._align_keys(old_keys, new_keys)
        value_matches = self._match_keys(old_keys, new_keys)
        if ignores_order:
            self._match_keys(*self._compute_keys(hash_ignoring_order))
        if ignores_order or not is_long:
            self._match_by_fields()
        return value_matches

    def _add_matches(self, matches: _Matches) -> None:
        if matches:
            self._matches |= matches
            new_indexes = set(matches.values())
            self._unmatched_old = [i for i in self._unmatched_old if i not in matches]
            self._unmatched_new = [j for j in self._unmatched_new if j not in new_indexes]

    def _add_record_matches(self, offsets: Iterable[tuple[int, int]]) -> None:
        """Adds matches that are given as `offsets` into the unmatched items."""
        matches = ((self._unmatched_old[i], self._unmatched_new[j]) for i, j in offsets)
        self._add_matches({i: j for i, j in matches if not self._has_different_ids(i, j)})

    def _list_unmatched_items(self) -> tuple[list[Raw], list[Raw]]:
        return (
            [self._old[i] for i in self._unmatched_old],
            [self._new[j] for j in self._unmatched_new],
        )

    def _has_different_ids(self, i: int, j: int) -> bool:
        old_id, new_id = self._old_ids.get(i), self._new_ids.get(j)
        return old_id != new_id and old_id is not None and new_id is not None

    def _match_by_id(self) -> None:
        old, new = self._list_unmatched_items()
        names = (
            records.find_id_name(item, (self._old, self._new), self._parser)
            for item in (old[:_CONTEXT_ITEM_COUNT] if new else ())
        )
        if name := next(filter(None, names), None):
            old_ids, new_ids = (records.read_ids(items, name, self._parser) for items in (old, new))
            self._old_ids = dict(zip(self._unmatched_old, old_ids, strict=True))
            self._new_ids = dict(zip(self._unmatched_new, new_ids, strict=True))
            matches = alignment.find_unique_matches(old_ids, new_ids)
            self._add_record_matches((i, j) for i, j in matches if old_ids[i])

    def _match_by_fields(self) -> None:
        old, new = self._list_unmatched_items()
        if old and new:
            unmatched = set(self._unmatched_old)
            context = self._old[:_CONTEXT_ITEM_COUNT]
            other_items = [item for i, item in enumerate(context) if i not in unmatched]
            self._add_record_matches(records.match_by_fields(old, new, other_items, self._parser))

    def _compute_keys(
        self, compute_key: Callable[[Raw], bytes]
    ) -> tuple[dict[int, bytes], dict[int, bytes]]:
        if not (self._unmatched_old and self._unmatched_new):
            return {}, {}
        return (
            {i: compute_key(self._old[i]) for i in iterate_with_checkpoints(self._unmatched_old)},
            {j: compute_key(self._new[j]) for j in iterate_with_checkpoints(self._unmatched_new)},
        )

    def _align_keys(self, old_keys: dict[int, bytes], new_keys: dict[int, bytes]) -> None:
        """Matches equal keys in order, within each range."""
        if set(old_keys.values()).isdisjoint(new_keys.values()):
            return
        matches: _Matches = {}
        for old_start, old_end, new_start, new_end in self._diff_ranges:
            old = [i for i in range(old_start, old_end) if i in old_keys]
            new = [j for j in range(new_start, new_end) if j in new_keys]
            ranges = alignment.find_diff_ranges(
                [old_keys[i] for i in old], [new_keys[j] for j in new]
            )
            for i, j, length in _find_blocks_between(ranges, len(old)):
                matches.update(zip(old[i : i + length], new[j : j + length], strict=True))
        self._add_matches(matches)

    def _match_keys(self, old_keys: dict[int, bytes], new_keys: dict[int, bytes]) -> _Matches:
        """Matches equal keys at any distance, and returns those matches."""
        old_indexes: dict[bytes, deque[int]] = defaultdict(deque)
        common_keys = set(old_keys.values()).intersection(new_keys.values())
        for i in self._unmatched_old:
            if old_keys.get(i) in common_keys:
                old_indexes[old_keys[i]].append(i)
        matches = {
            indexes.popleft(): j
            for j in (self._unmatched_new if old_indexes else ())
            if (indexes := old_indexes.get(new_keys[j]))
        }
        self._add_matches(matches)
        return matches

    def _select_alignment(self, value_matches: _Matches) -> tuple[list[ItemPair], frozenset[int]]:
        """Numbers, literals and repeated strings among `value_matches` can be equal by chance.

        They are moves only if that shortens the diff. A repeated one must also replace a removal
        and an addition, not an edit.
        """
        texts = {i: text for i in value_matches if (text := bytes(self._old[i]))[0] not in b"[{"}
        counts = Counter(map(bytes, self._old if texts else ()))
        ambiguous = {i for i, text in texts.items() if text[0] != ord('"') or counts[text] > 1}
        matches = {i: j for i, j in self._matches.items() if i not in ambiguous}
        result = items, _ = self._build_alignment(matches)
        if not ambiguous:
            return result
        removed = {i for i, _, _, after in items if after is None}
        added = {j for _, j, before, _ in items if before is None}
        for i in ambiguous:
            if counts[texts[i]] == 1 or (i in removed and value_matches[i] in added):
                matches[i] = value_matches[i]
        return min(result, self._build_alignment(matches), key=lambda each: len(each[0]))

    def _build_alignment(self, matches: _Matches) -> tuple[list[ItemPair], frozenset[int]]:
        blocks = list(_find_blocks_between(self._diff_ranges, len(self._old)))
        blocks, moves = _separate_moves(sorted(blocks + [(i, j, 1) for i, j in matches.items()]))
        old, new = self._old, self._new
        sources = {j: i for i, j in moves}
        moved_old = set(sources.values())
        items: list[ItemPair] = []
        i = j = 0
        for old_start, new_start, length in iterate_with_checkpoints(
            [*blocks, (len(old), len(new), 0)]
        ):
            if i < old_start or j < new_start:
                items += self._pair_range(DiffRange(i, old_start, j, new_start), moved_old, sources)
            if old_start in matches and old[old_start] != new[new_start]:
                items.append((old_start, new_start, old[old_start], new[new_start]))
            i, j = old_start + length, new_start + length
        return items, frozenset(sources)

    def _pair_range(
        self, diff_range: DiffRange, moved_old: set[int], sources: dict[int, int]
    ) -> Iterator[ItemPair]:
        """Yields the items between two stationary ones. `sources` maps moves' new indexes."""
        old, new = self._old, self._new
        next_old, old_end, next_new, new_end = diff_range
        old_indexes = [i for i in range(next_old, old_end) if i not in moved_old]
        new_indexes = [j for j in range(next_new, new_end) if j not in sources]
        for i, j in (*self._pair_by_similarity(old_indexes, new_indexes), (None, new_end)):
            if j is not None:
                for moved in range(next_new, j):
                    yield sources[moved], moved, old[sources[moved]], new[moved]
                next_new = j + 1
            if i is not None:
                yield (i, next_new, old[i], None) if j is None else (i, j, old[i], new[j])
                next_old = i + 1
            elif j is not None and j < new_end:
                yield next_old, j, None, new[j]

    def _pair_by_similarity(self, old: list[int], new: list[int]) -> Iterator[IndexPair]:
        if not old or not new or memoryview(self._old[old[0]])[0] in _NUMBER_STARTS:
            index_pairs: Iterable[IndexPair] = zip_longest(old, new)
        elif len(old) == len(new) == 1:
            index_pairs = [(old[0], new[0])]
        else:
            offsets = alignment.pair_by_similarity(
                [bytes(self._old[i]) for i in old], [bytes(self._new[j]) for j in new]
            )
            index_pairs = (
                (None if i is None else old[i], None if j is None else new[j]) for i, j in offsets
            )
        for i, j in index_pairs:
            if i is not None and j is not None and self._has_different_ids(i, j):
                yield from ((i, None), (None, j))
            else:
                yield i, j


def _are_numbers_unrelated(
    before: list[Raw], after: list[Raw], lists: tuple[list[Raw], list[Raw]], ignores_order: bool
) -> bool:
    """Returns whether the edited items share no value or, if many, hardly any run of values."""
    old, new = approximate_scalars(before), approximate_scalars(after)
    if not (old and new):
        return False
    if ignores_order or len(old) < _MIN_DENSE_NUMBER_COUNT:
        if set(old).isdisjoint(new):
            return True
        if ignores_order or not _are_repetitive(old, new):
            return False
    elif not _have_common_runs(old, new, 3):
        return True
    # Among few distinct values, such as digits, only a longer run is not equal by chance.
    length, value_count = len(lists[0]), max(2, len({*old, *new}))
    run_length = min(ceil(log(1_000 * length, value_count)), max(3, length // 3))
    old_texts, new_texts = (list(map(bytes, items)) for items in lists)
    return not _have_common_runs(old_texts, new_texts, run_length)


def _are_repetitive(old: Sequence[Hashable], new: Sequence[Hashable]) -> bool:
    """Returns whether values repeat on each side, and `new` is not a permutation of `old`."""
    return (
        len(old) >= _MIN_REPETITIVE_NUMBER_COUNT
        and max(len(set(old)), len(set(new))) < len(old)
        and Counter(old).items() != Counter(new).items()
    )


def _have_common_runs(old: Sequence[Hashable], new: Sequence[Hashable], run_length: int) -> bool:
    """Returns whether at least 5% of a sample of the runs in `old` occur in `new`."""
    starts = range(0, len(old) - run_length + 1, len(old) // 256 or 1)
    sample = {tuple(old[start : start + run_length]) for start in starts}
    new_runs = zip(*(new[start:] for start in range(run_length)), strict=False)
    return len(sample.intersection(new_runs)) * 20 >= len(sample)


def _is_edited_in_place(
    before: list[Raw], after: list[Raw], lists: tuple[list[Raw], list[Raw]], parser: MemberParser
) -> bool:
    """Returns True only if no item of `before` can have moved or been replaced by another."""
    if name := records.find_id_name(before[0], lists, parser):
        ids = records.read_field(before, name, parser)
        is_unique = len(set(map(bytes, filter(None, ids)))) == len(ids)
        return is_unique and ids == records.read_field(after, name, parser)
    return len(before) == 1


def _find_text_diff_ranges(
    old: list[Raw], new: list[Raw], edited_indexes: list[int] | None
) -> Iterable[DiffRange]:
    if edited_indexes and len(old) > max(_MAX_SHORT_LIST_LENGTH, len(edited_indexes) * 8):
        return _merge_nearby_indexes(edited_indexes)
    trimmed_range = start, old_end, _, new_end = alignment.trim_common_ends(old, new)
    if min(old_end, new_end) - start <= _MAX_SHORT_LIST_LENGTH:
        return [trimmed_range]
    diff_ranges = alignment.find_diff_ranges(
        list(map(bytes, old[start:old_end])), list(map(bytes, new[start:new_end]))
    )
    return (diff_range.shift_by(start, start) for diff_range in diff_ranges)


def _merge_nearby_indexes(indexes: list[int]) -> Iterator[DiffRange]:
    """Merges nearby `indexes` into ranges: shifted items can equal a neighbour by chance."""
    start = 0
    for end in range(1, len(indexes) + 1):
        if end == len(indexes) or indexes[end] - indexes[end - 1] > 2:
            first, stop = indexes[start], indexes[end - 1] + 1
            yield DiffRange(first, stop, first, stop)
            start = end


def _find_blocks_between(
    diff_ranges: Iterable[DiffRange], old_length: int
) -> Iterator[MatchingBlock]:
    i = j = 0
    for old_start, old_end, _, new_end in (*diff_ranges, DiffRange(old_length, 0, 0, 0)):
        if old_start > i:
            yield i, j, old_start - i
        i, j = old_end, new_end


def _separate_moves(
    blocks: list[MatchingBlock],
) -> tuple[list[MatchingBlock], list[tuple[int, int]]]:
    """Returns the stationary `blocks`, and the fewest index pairs that must move."""
    if all(first[1] < second[1] for first, second in pairwise(blocks)):
        return blocks, []
    stationary = alignment.keep_max_weight_blocks(blocks)
    moved_blocks = set(blocks).difference(stationary)
    if any(i == j for i, j, _ in moved_blocks):  # prefer not to move an item to its own index
        same_indexes = [i for i, j, _ in blocks if i == j]
        alternative = alignment.keep_max_weight_blocks(
            [
                each
                for each in blocks
                if bisect_left(same_indexes, each[0]) == bisect_left(same_indexes, each[1])
            ]
        )
        if sum(block[2] for block in alternative) == sum(block[2] for block in stationary):
            stationary, moved_blocks = alternative, set(blocks).difference(alternative)
    return stationary, [(i + k, j + k) for i, j, length in moved_blocks for k in range(length)]


def _canonicalize_item(item: Raw) -> bytes:
    return canonicalize_json(item) if len(item) < _MAX_CANONICALIZED_BYTES else bytes(item)
