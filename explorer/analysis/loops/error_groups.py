"""Groups a loop's errors by their failure fingerprints."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.failure_fingerprint import compute_failure_fingerprint

MAX_LISTED_GROUPS = 100


class ErrorGroups(NamedTuple):
    group_by_error: dict[str, str]
    most_common: list[tuple[str, int]]  # at most `MAX_LISTED_GROUPS`, each with its error count
    group_count: int


def group_errors(errors: Sequence[str]) -> ErrorGroups:
    group_by_error = {
        error: compute_failure_fingerprint(error)
        for error in iterate_with_checkpoints(list(dict.fromkeys(errors)))
    }
    group_sizes = Counter(group_by_error[error] for error in iterate_with_checkpoints(errors))
    return ErrorGroups(group_by_error, group_sizes.most_common(MAX_LISTED_GROUPS), len(group_sizes))
