"""Finds what each turn of a run was no longer sent, holding two prompts at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from typing import NamedTuple

from explorer.analysis.transcript.prompt_diff import list_message_changes
from explorer.common.jobs import iterate_with_checkpoints, report_progress
from explorer.domain.findings import ContextDrop, DropKind
from explorer.domain.messages import Message, MessageType, expires_by_default, is_trimmed
from explorer.domain.nodes import Node
from explorer.domain.rows import PromptRow
from explorer.domain.status import Status
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.outline import list_turns
from explorer.domain.transcript.prompts import MessageChange, Prompt
from explorer.domain.tree import Tree

DEFAULT_EXPIRATION_TURNS = 3


class TurnScan(NamedTuple):
    """Results are identified by the hash of their text."""

    gap: ContentGap | None = None
    drops: tuple[ContextDrop, ...] = ()
    latest_results: frozenset[int] = frozenset()  # of the previous turn's calls
    lost_results: frozenset[int] = frozenset()  # sent to the previous turn, but not to this one


_GAP_SCANS = {gap: TurnScan(gap) for gap in ContentGap}


@dataclass
class _ScannedTurns:
    """A run's scans and the state that each one saw, as parallel lists to save memory."""

    ids: list[str] = field(default_factory=list)
    statuses: list[Status] = field(default_factory=list)
    calls: list[PromptRow | None] = field(default_factory=list)
    scans: list[TurnScan] = field(default_factory=list)

    def append_scan(self, tree: Tree, turn: Node, scan: TurnScan) -> None:
        self.ids.append(turn.id)
        self.statuses.append(turn.status)
        self.calls.append(tree.get_prompt_run(turn))
        self.scans.append(scan)

    def copy_current_scans(self, tree: Tree, turns: Sequence[Node]) -> "_ScannedTurns":
        """Returns a copy that ends before the first of `turns` that has changed."""
        versions, end = zip(self.ids, self.statuses, self.calls, strict=True), 0
        for turn, version in zip(iterate_with_checkpoints(turns), versions, strict=False):
            if version != (turn.id, turn.status, tree.get_prompt_run(turn)):
                break
            end += 1
        return _ScannedTurns(
            self.ids[:end], self.statuses[:end], self.calls[:end], self.scans[:end]
        )


class MessageScanner:
    """Caches its scans, so that a reloaded tree costs only its new turns."""

    def __init__(self) -> None:
        self._turns_by_run_id: dict[str, _ScannedTurns] = {}

    def scan_turns(
        self,
        tree: Tree,
        runs: Sequence[Node],
        stream_prompts: Callable[[Tree, Sequence[Node]], Iterator[Prompt]],
    ) -> dict[str, list[TurnScan]]:
        """Returns the scans of each of `runs` by its ID, in the order of `list_turns`."""
        turns: list[Node] = []
        turns_by_run_id: dict[str, _ScannedTurns] = {}  # copies: a cancelled job may still scan
        for run in runs:
            run_turns = list_turns(tree, run)
            cached = self._turns_by_run_id.get(run.id, _ScannedTurns())
            scanned = turns_by_run_id[run.id] = cached.copy_current_scans(tree, run_turns)
            if len(scanned.ids) < len(run_turns):  # the last scanned turn is their baseline
                turns += run_turns[max(0, len(scanned.ids) - 1) :]
        baseline: Prompt | None = None
        for index, prompt in enumerate(stream_prompts(tree, turns) if turns else ()):
            report_progress("Checking the messages", index, len(turns))
            if baseline and baseline.run.id != prompt.run.id:
                baseline = None
            scanned = turns_by_run_id[prompt.run.id]
            if prompt.node.id not in scanned.ids[-1:]:
                scanned.append_scan(tree, prompt.node, _scan_turn(baseline, prompt))
            baseline = prompt if prompt.messages else baseline
        self._turns_by_run_id |= turns_by_run_id
        return {run_id: scanned.scans for run_id, scanned in turns_by_run_id.items()}


def _scan_turn(baseline: Prompt | None, prompt: Prompt) -> TurnScan:
    if not prompt.messages:
        return _GAP_SCANS[prompt.gap or ContentGap.NOT_STORED]
    sizes: dict[DropKind, list[int | None]] = {}
    if baseline or prompt.turn_number == 1:
        is_same_prompt = not baseline or baseline.settings.get("prompt") == prompt.settings.get(
            "prompt"
        )
        for change in list_message_changes(baseline, prompt) if is_same_prompt else ():
            if kind := _classify_change(change, prompt.turn_number or 1):
                size = len(change.before.text) if change.before else change.message.original_length
                sizes.setdefault(kind, []).append(size)
    from_last_result = dropwhile(lambda message: not _is_result(message), reversed(prompt.messages))
    previous_results = _hash_results(baseline.messages or ()) if baseline else frozenset()
    return TurnScan(
        None,
        tuple(ContextDrop(kind, len(values), _sum_sizes(values)) for kind, values in sizes.items()),
        _hash_results(list(takewhile(_is_result, from_last_result))),
        previous_results - _hash_results(prompt.messages),
    )


def _classify_change(change: MessageChange, turn_number: int) -> DropKind | None:
    before, after = change.before, change.after
    if not after:
        message = change.message
        age = turn_number - (message.turn_added or 1)
        if expires_by_default(message) and age >= DEFAULT_EXPIRATION_TURNS:
            return None  # or every long run with a sub-agent or a loop would have the finding
        is_content = message.type in (MessageType.RESULT, MessageType.CONVERSATION)
        return DropKind.REMOVED if is_content else None
    if is_trimmed(after) and not (before and is_trimmed(before)):
        return DropKind.TRIMMED
    if after.is_conversation_summary:
        return None if before else DropKind.SUMMARIZED
    return (
        DropKind.COMPACTED if after.is_compacted and not (before and before.is_compacted) else None
    )


def _sum_sizes(sizes: list[int | None]) -> int | None:
    return None if None in sizes else sum(filter(None, sizes))


def _is_result(message: Message) -> bool:
    return message.type is MessageType.RESULT


def _hash_results(messages: Sequence[Message]) -> frozenset[int]:
    return frozenset(hash(message.text) for message in filter(_is_result, messages))
