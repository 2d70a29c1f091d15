"""Aligns two sequences (list items, lines or words) in near-linear time."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress, count, zip_longest
from operator import ne
from typing import Any, AnyStr, NamedTuple

from explorer.common.jobs import run_checkpoint

# An old and a new index. None means that the item exists only on the other side.
IndexPair = tuple[int | None, int | None]
MatchingBlock = tuple[int, int, int]  # old start, new start and length of equal items

_WINDOW_SIZE = 2_000  # items per call of the exact algorithms, which are quadratic
MAX_COMPARISONS = 2_500  # pairwise item comparisons per diff range


class DiffRange(NamedTuple):
    """A range that differs: `old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    def shift_by(self, old_offset: int, new_offset: int) -> "DiffRange":
        return DiffRange(
            self[0] + old_offset, self[1] + old_offset, self[2] + new_offset, self[3] + new_offset
        )


def trim_common_ends(old: Sequence[Any], new: Sequence[Any]) -> DiffRange:
    """Returns the range of `old` and `new` between their common prefix and suffix."""
    min_length = min(len(old), len(new))
    prefix_length = next(compress(count(), map(ne, old, new)), min_length)
    suffix_length = next(compress(count(), map(ne, reversed(old), reversed(new))), min_length)
    suffix_length = min(suffix_length, min_length - prefix_length)
    return DiffRange(
        prefix_length, len(old) - suffix_length, prefix_length, len(new) - suffix_length
    )


def find_diff_ranges(
    old: Sequence[Hashable], new: Sequence[Hashable], anchor_depth: int = 2
) -> Iterator[DiffRange]:
    """Yields the ranges in which `old` and `new` differ, in order.

    `anchor_depth` limits how often long inputs are recursively split at their unique matches.
    """
    trimmed_range = trim_common_ends(old, new)
    start = trimmed_range.old_start
    old, new = old[start : trimmed_range.old_end], new[start : trimmed_range.new_end]
    if not old or not new or len(old) == len(new) == 1:
        if old or new:
            yield trimmed_range
        return
    run_checkpoint()
    if anchor_depth and max(len(old), len(new)) > _WINDOW_SIZE:
        unique_matches = find_unique_matches(old, new)
        # Sparse matches are unreliable anchors.
        if len(unique_matches) * 20 >= min(len(old), len(new)):
            anchors = ((i, j, 1) for i, j in keep_increasing_matches(unique_matches))
            for i, i_end, j, j_end in find_ranges_between(anchors, len(old), len(new)):
                for diff_range in find_diff_ranges(old[i:i_end], new[j:j_end], anchor_depth - 1):
                    yield diff_range.shift_by(start + i, start + j)
            return
    for diff_range in find_ranges_between(_find_matching_blocks(old, new), len(old), len(new)):
        yield diff_range.shift_by(start, start)


def find_ranges_between(
    blocks: Iterable[MatchingBlock], old_length: int, new_length: int
) -> Iterator[DiffRange]:
    """Yields the ranges that the matching `blocks` do not cover."""
    i = j = 0
    for old_start, new_start, length in blocks:
        if old_start > i or new_start > j:
            yield DiffRange(i, old_start, j, new_start)
        i, j = old_start + length, new_start + length
    if i < old_length or j < new_length:
        yield DiffRange(i, old_length, j, new_length)


def find_unique_matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Returns the index pairs of the items that occur once on each side, in the order of `old`."""
    old_indexes, new_indexes = _index_unique_items(old), _index_unique_items(new)
    index_pairs = zip(old_indexes.values(), map(new_indexes.get, old_indexes), strict=True)
    return [(i, j) for i, j in index_pairs if j is not None]


def keep_increasing_matches(matches: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Returns the longest subsequence of `matches` whose new indexes increase."""
    new_indexes = [j for _, j in matches]
    if new_indexes == sorted(new_indexes):
        return matches
    tails: list[int] = []
    lengths = []
    for new_index in new_indexes:
        if not tails or new_index > tails[-1]:
            lengths.append(len(tails))
            tails.append(new_index)
        else:
            lengths.append(bisect_left(tails, new_index))
            tails[lengths[-1]] = new_index
    subsequence: list[tuple[int, int]] = []
    for match, length in zip(reversed(matches), reversed(lengths), strict=True):
        if length == len(tails) - len(subsequence) - 1:
            subsequence.append(match)
    return subsequence[::-1]


def keep_max_weight_blocks(blocks: list[MatchingBlock]) -> list[MatchingBlock]:
    """Returns the subsequence of disjoint `blocks` that has the most items in increasing order."""
    # The best chain for each last new start: a later start is kept only if it has more weight.
    starts, weights, last_indexes = [-1], [0], [-1]
    predecessors = []
    for index, (_, new_start, length) in enumerate(blocks):
        position = bisect_left(starts, new_start)
        weight = weights[position - 1] + length
        predecessors.append(last_indexes[position - 1])
        dominated = slice(position, bisect_right(weights, weight, position))
        starts[dominated], weights[dominated] = [new_start], [weight]
        last_indexes[dominated] = [index]
    subsequence, index = [], last_indexes[-1]
    while index >= 0:
        subsequence.append(blocks[index])
        index = predecessors[index]
    return subsequence[::-1]


def compute_similarity(old: AnyStr, new: AnyStr) -> float:
    """Returns a score from 0 to 1, from both ends of each text. Very short texts score 0."""
    if len(old) < 8 or len(new) < 8:
        return 0
    return float(
        _import_distance_module().Indel.normalized_similarity(_sample_ends(old), _sample_ends(new))
    )


def pair_by_similarity(old: Sequence[AnyStr], new: Sequence[AnyStr]) -> Iterable[IndexPair]:
    """Pairs the items of `old` and `new` in order, maximizing their total similarity."""
    if not 1 < len(old) * len(new) <= MAX_COMPARISONS:
        return zip_longest(range(len(old)), range(len(new)))
    run_checkpoint()

    def score_pair(i: int, j: int) -> float:
        return compute_similarity(old[i], new[j]) ** 4  # one high score outweighs several low ones

    # scores[i][j] is the best total for old[i:] with new[j:].
    scores = [[0.0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i in reversed(range(len(old))):
        for j in reversed(range(len(new))):
            paired_score = scores[i + 1][j + 1] + 0.1 + score_pair(i, j)
            scores[i][j] = max(paired_score, scores[i + 1][j], scores[i][j + 1])
    index_pairs: list[IndexPair] = []
    i = j = 0
    while i < len(old) or j < len(new):
        has_both_items = i < len(old) and j < len(new)
        if has_both_items and scores[i][j] == scores[i + 1][j + 1] + 0.1 + score_pair(i, j):
            index_pairs.append((i, j))
            i, j = i + 1, j + 1
        elif i < len(old) and scores[i][j] == scores[i + 1][j]:
            index_pairs.append((i, None))
            i += 1
        else:
            index_pairs.append((None, j))
            j += 1
    return index_pairs


@cache
def _import_distance_module() -> Any:
    from rapidfuzz import distance  # slow to import, and the window starts without it

    return distance


def _sample_ends(text: AnyStr) -> AnyStr:
    return text if len(text) <= 400 else text[:250] + text[-150:]


def _index_unique_items(items: Sequence[Hashable]) -> dict[Hashable, int]:
    indexes = dict(zip(items, count()))
    if len(indexes) == len(items):
        return indexes
    return {
        item: indexes[item]
        for item, occurrence_count in Counter(items).items()
        if occurrence_count == 1
    }


def _find_matching_blocks(
    old: Sequence[Hashable], new: Sequence[Hashable]
) -> Iterator[MatchingBlock]:
    """Aligns one window at a time, and accepts the blocks in the first half of each."""
    i = j = 0
    while i < len(old) and j < len(new):
        run_checkpoint()
        blocks = _find_exact_blocks(old[i : i + _WINDOW_SIZE], new[j : j + _WINDOW_SIZE])
        accepted_length = (
            _WINDOW_SIZE if max(len(old) - i, len(new) - j) <= _WINDOW_SIZE else _WINDOW_SIZE // 2
        )
        blocks = [block for block in blocks if min(block[0], block[1]) < accepted_length]
        old_step = new_step = accepted_length
        for old_start, new_start, length in blocks:
            length = min(length, accepted_length - min(old_start, new_start))
            yield i + old_start, j + new_start, length
            old_step, new_step = old_start + length, new_start + length
        skip_count = accepted_length - min(old_step, new_step)
        i, j = i + old_step + skip_count, j + new_step + skip_count


def _find_exact_blocks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[MatchingBlock]:
    codes: dict[Hashable, int] = {}  # rapidfuzz compares hashes, which can collide
    old_codes, new_codes = (
        [codes.setdefault(item, len(codes)) for item in side] for side in (old, new)
    )
    # Among equal items, replacing in place is shorter than an insertion and a distant removal.
    distance = _import_distance_module()
    blocks = distance.Levenshtein.editops(old_codes, new_codes).as_matching_blocks()
    if 2 * sum(block.size for block in blocks) < distance.Indel.similarity(old_codes, new_codes):
        blocks = distance.Indel.editops(old_codes, new_codes).as_matching_blocks()
    return [(block.a, block.b, block.size) for block in blocks if block.size]
