"""The base class of outline items, and the groups that bound the size of each level."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import groupby

from explorer.common.text_search import TextFinder
from explorer.payloads.diff.changes import Change, ChangeCounts, ChangeKind, add_counts, sum_changes
from explorer.payloads.outline.rows import (
    GroupSummary,
    MemberKind,
    OutlineRow,
    RowStyle,
)

_GROUP_SIZE = 100


class OutlineItem(ABC):
    """A value, a line or a group. There can be a million, so children are created lazily."""

    __slots__ = ("_children", "kind")
    member_kind = MemberKind.ITEM

    def __init__(self, kind: ChangeKind) -> None:
        self.kind = kind
        self._children: Sequence[OutlineItem] | None = None

    @property
    def children(self) -> Sequence["OutlineItem"]:
        if self._children is None:
            self._children = self._create_children()
        return self._children

    @abstractmethod
    def build_row(self) -> OutlineRow: ...

    def get_names(self) -> tuple[str, str]:
        return "", ""

    def get_range_names(self) -> tuple[str, str]:
        """Returns the names of the first and the last member that this item represents."""
        old, new = self.get_names()
        return new or old, new or old

    def get_counted_change(self) -> Change | None:
        """Returns the change that this item contributes to a group's counts."""
        return None

    def is_atomic_change(self) -> bool:
        """Returns whether "next change" stops at this item instead of descending into it."""
        return self.kind is not ChangeKind.INSIDE

    def is_ignored(self) -> bool:
        return False

    def is_moved(self) -> bool:
        """Returns whether this item is a change of its own, apart from any changes in it."""
        return False

    def is_initially_expanded(self) -> bool:
        return self.kind is ChangeKind.INSIDE

    def may_contain(self, finder: TextFinder) -> bool:
        return True

    def is_match(self, finder: TextFinder, *, has_nested_match: bool) -> bool:
        """Returns whether this item's own row matches `finder`."""
        return False

    def _create_children(self) -> Sequence["OutlineItem"]:
        return ()


class PageItem(OutlineItem):
    """A range of members of a huge container, which are in memory only while they are used."""

    __slots__ = ("_load_items", "counts", "summary")

    def __init__(
        self,
        kind: ChangeKind,
        summary: GroupSummary,
        counts: ChangeCounts,
        load_items: Callable[[], Sequence[OutlineItem]],
    ) -> None:
        super().__init__(kind)
        self.summary, self.counts, self._load_items = summary, counts, load_items

    @property
    def member_kind(self) -> MemberKind:  # type: ignore[override]
        return self.summary.member_kind

    @property
    def children(self) -> Sequence[OutlineItem]:
        return fold_unchanged(self._load_items())

    def build_row(self) -> OutlineRow:
        return _build_group_row(self.kind, self.summary, self.counts)

    def get_range_names(self) -> tuple[str, str]:
        return self.summary.first_name, self.summary.last_name

    def is_ignored(self) -> bool:
        return self.summary.has_ignored


class GroupItem(OutlineItem):
    __slots__ = ("items",)

    def __init__(self, kind: ChangeKind, items: Sequence[OutlineItem]) -> None:
        super().__init__(kind)
        self.items = items

    def build_row(self) -> OutlineRow:
        members = self._flatten_members()
        pages = [member for member in members if isinstance(member, PageItem)]
        summary = GroupSummary(
            members[0].member_kind,
            len(members) + sum(page.summary.member_count - 1 for page in pages),
            isinstance(self, _FoldItem),
            members[0].get_range_names()[0],
            members[-1].get_range_names()[1],
            any(member.is_ignored() for member in members),
        )
        changes = filter(None, (member.get_counted_change() for member in members))
        counts = add_counts([sum_changes(changes), *(page.counts for page in pages)])
        return _build_group_row(self.kind, summary, counts)

    def _flatten_members(self) -> list[OutlineItem]:
        members: list[OutlineItem] = []
        for item in self.items:
            members += item._flatten_members() if isinstance(item, GroupItem) else (item,)
        return members

    def _create_children(self) -> Sequence[OutlineItem]:
        return _group_into_ranges(self.items)


class _FoldItem(GroupItem):
    """Unchanged siblings of a change."""

    __slots__ = ()


def _build_group_row(kind: ChangeKind, summary: GroupSummary, counts: ChangeCounts) -> OutlineRow:
    return OutlineRow(
        kind, RowStyle.GROUP, ("", ""), summary=summary, counts=counts, is_expandable=True
    )


def fold_unchanged(items: Sequence[OutlineItem], context: int = 0) -> Sequence[OutlineItem]:
    """Folds each run of unchanged `items`, leaving `context` of them next to a change."""
    visible_items: list[OutlineItem] = []
    runs = [list(run) for _, run in groupby(items, lambda item: item.kind is ChangeKind.SAME)]
    for run in runs:
        start = 0 if run is runs[0] else context
        end = len(run) - (0 if run is runs[-1] else context)
        if len(runs) > 1 and run[0].kind is ChangeKind.SAME and end - start > 1:
            visible_items += [*run[:start], _FoldItem(ChangeKind.SAME, run[start:end]), *run[end:]]
        else:
            visible_items += run
    return _group_into_ranges(visible_items)


def _group_into_ranges(items: Sequence[OutlineItem]) -> Sequence[OutlineItem]:
    """Returns at most 200 items: more `items` are grouped into ranges, recursively."""
    size = 1
    while len(items) > 2 * _GROUP_SIZE * size:
        size *= _GROUP_SIZE
    if size == 1:
        return items
    ranges = (items[start : start + size] for start in range(0, len(items), size))
    return [
        GroupItem(
            ChangeKind.SAME
            if all(item.kind is ChangeKind.SAME for item in range_items)
            else ChangeKind.INSIDE,
            range_items,
        )
        for range_items in ranges
    ]
