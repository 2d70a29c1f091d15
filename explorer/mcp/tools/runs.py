"""The tools that read a whole run: diagnosis, transcript, value history, search and comparison."""

from typing import Annotated, TypedDict

from msgspec import Meta

from explorer.domain.search import SearchQuery
from explorer.domain.transcript.outline import leads_to_failure
from explorer.mcp.results import RESULT_BUDGET
from explorer.mcp.schemas import Arguments, Cost, Document, Output, RunId, Text, Tool
from explorer.mcp.tools.nodes import IgnoreArguments
from explorer.mcp.truncation import measure_value
from explorer.presentation.comparison_output import build_comparison_json
from explorer.presentation.findings_output import build_diagnosis_json, build_failures_json
from explorer.presentation.history_output import build_history_json
from explorer.presentation.masking import Masker
from explorer.presentation.search_output import build_search_json
from explorer.presentation.transcript_json import build_transcript_json
from explorer.services import comparison, search
from explorer.services.findings import list_root_failures, load_diagnosis
from explorer.services.session import Session
from explorer.services.tracing import trace_value
from explorer.services.transcripts import load_transcript
from explorer.services.trees import TreeScope, load_tree

_MAX_ANSWER_LENGTH = 2_000  # in a transcript that is filtered or too large


class _RunArguments(Arguments, kw_only=True):
    id: RunId


class _Finding(TypedDict, total=False):
    code: str
    severity: str
    nodes: list[str]
    summary: str


class _Failure(TypedDict, total=False):
    node: str
    path: list[str]
    error: Text


class _FailuresOutput(Output, total=False):
    status: str
    error: Text
    failure_count: int
    failures: list[_Failure]


class _DiagnosisOutput(_FailuresOutput, total=False):
    run: str
    findings: list[_Finding]
    not_checked: list[Document]
    explanations: list[Document]


def diagnose_run(session: Session, arguments: _RunArguments) -> Document:
    """Get a run's status, root failures and known problems, such as repeated actions and stalls.

    Call it first on a run that failed, was slow or expensive, or gave a wrong answer. A finding's
    `nodes` hold its evidence; pass them to get_log. `explanations` say why tasks did not run or
    have not finished. `failures` are up to 10 failed nodes without a failed descendant, distinct
    errors first. A run with neither findings nor failures can still have a wrong answer.
    """
    tree, node = load_tree(session, arguments.id, TreeScope.NEAREST_ROOT, note_byte_budget=None)
    return build_diagnosis_json(load_diagnosis(session, tree, node), utc=True)


class _Step(TypedDict, total=False):
    node: str
    name: Text
    node_name: str
    status: str
    error: Text
    cost: Cost
    payload_change: Document | None


class _Turn(_Step, total=False):
    number: int
    model: Text
    reasoning: Text
    decision: Document | None
    calls: list[_Step]


class _TranscriptArguments(_RunArguments, kw_only=True):
    failures_only: Annotated[
        bool, Meta(description="Only failures, their ancestors and the turns that called them.")
    ] = False


class _TranscriptOutput(_FailuresOutput, total=False):
    node: str
    origin: Document
    request: Text
    answer: Text
    turns: list[_Turn]
    steps: list[_Step]
    sub_runs: list[Document]


def get_transcript(session: Session, arguments: _TranscriptArguments) -> Document:
    """Read a run as a conversation: the request, each turn's reasoning and calls, and the answer.

    A call has its parameters and result. `steps` holds what is not a turn, such as workflow tasks,
    and `sub_runs` the transcripts of sub-agents and workflows. A `gap` says why text is absent or
    shortened; get_log has a node's whole text. A call's `name` is its action or agent, and
    `node_name` is its name in other tools. `failures` is as in diagnose_run.
    """
    tree, node = load_tree(session, arguments.id, TreeScope.NEAREST_ROOT)
    root = tree.get_nearest_root(node)
    transcript = load_transcript(session, tree, root, failures_only=arguments.failures_only)
    failures = build_failures_json(*list_root_failures(session, tree, root))
    document: Document = failures | build_transcript_json(transcript)
    is_large = measure_value(document, RESULT_BUDGET) > RESULT_BUDGET
    if is_large or arguments.failures_only:
        _shorten_answers(document, session.masker)
    if is_large:
        for run in (document, *document["sub_runs"]):
            run["steps"].sort(key=lambda step: not leads_to_failure(tree, tree[step["node"]]))
        document.setdefault("notes", []).append("`steps` lists failures first. Try failures_only.")
    return document


def _shorten_answers(document: Document, masker: Masker) -> None:
    for run in (document, *document["sub_runs"]):
        answer = masker.mask_text(run["answer"] or "")  # first, because a cut can split a secret
        if len(answer) > _MAX_ANSWER_LENGTH:
            run |= {"answer": answer[:_MAX_ANSWER_LENGTH], "answer_length": len(answer)}
            document["notes"] = ["An `answer` with an `answer_length` is a prefix. Use get_log."]


class _HistoryArguments(_RunArguments, kw_only=True):
    pointer: Annotated[str, Meta(description="A JSON Pointer in the payload, like /order/total.")]


class _HistoryEntry(TypedDict, total=False):
    node: str
    name: str
    event: str
    run: str
    run_name: str
    run_depth: int
    last_seen: str
    note: str
    before: dict[str, str]
    after: dict[str, str]


class _HistoryOutput(Output, total=False):
    pointer: str
    changes: list[_HistoryEntry]
    between: list[_HistoryEntry]
    vanished: list[_HistoryEntry]
    received: list[_HistoryEntry]
    gaps: list[_HistoryEntry]


def get_value_history(session: Session, arguments: _HistoryArguments) -> Document:
    """List the nodes of a run that set, changed or removed one payload value.

    Use it when a value is wrong or lost. Values are previews; get_diff has them whole.
    `changes`: the node set, changed or removed the value.
    `between`: it appeared or was replaced after `last_seen` and before `node`, in no recorded step.
    `vanished`: it disappeared in such an interval.
    `received`: the run or workflow started with the value.
    `gaps`: the node's effect is unknown, because a payload is missing.
    Each run has its own payload, so one write can appear in a sub-agent's run and again in the
    parent step that merged it. `run_name` and `run_depth` tell them apart.
    """
    tree, node = load_tree(session, arguments.id, TreeScope.NEAREST_ROOT)
    return build_history_json(
        tree, arguments.pointer, trace_value(session, tree, node, arguments.pointer)
    )


class _SearchArguments(_RunArguments, kw_only=True):
    text: Annotated[str, Meta(description="Literal text, matched in any letter case.")]
    regex: Annotated[bool, Meta(description="`text` is a regular expression.")] = False


class _Match(TypedDict, total=False):
    node: str
    name: str
    where: str
    pointer: Text
    match: str
    context: str


class _SearchOutput(Output, total=False):
    matches: list[_Match]
    not_searched: list[dict[str, str]]


def search_run(session: Session, arguments: _SearchArguments) -> Document:
    """Search one run's payloads, prompts, replies, parameters, results and errors for text.

    Use it to find where a value first appeared. The text may also be in what `not_searched` lists.
    To search across runs, use find_runs.
    """
    tree, node = load_tree(session, arguments.id, TreeScope.NEAREST_ROOT)
    query = SearchQuery(arguments.text, arguments.regex)
    return build_search_json(search.search_run(session, tree, node, query))


class _ComparisonArguments(IgnoreArguments, kw_only=True):
    left: Annotated[str, Meta(description="The UUID of the baseline run, such as a good one.")]
    right: Annotated[str, Meta(description="The UUID of the run to explain.")]


class _Divergence(TypedDict, total=False):
    aspect: str
    left: Text
    right: Text
    summary: str
    pointer: Text


class _ComparisonOutput(Output, total=False):
    divergences: list[_Divergence]
    pairs: list[Document]
    payloads: dict[str, int]


def compare_runs(session: Session, arguments: _ComparisonArguments) -> Document:
    """Align two runs node by node, and list where their steps, payloads and prompts first diverge.

    Find a baseline with list_runs, by agent and status. Pass a pair's two node IDs to get_diff or
    get_prompt_diff, as `against` and `id`, for the details.
    """
    return build_comparison_json(
        comparison.compare_runs(session, arguments.left, arguments.right, arguments.ignore_rules)
    )


TOOLS = [
    Tool(diagnose_run, _DiagnosisOutput),
    Tool(get_transcript, _TranscriptOutput),
    Tool(get_value_history, _HistoryOutput),
    Tool(search_run, _SearchOutput),
    Tool(compare_runs, _ComparisonOutput),
]
