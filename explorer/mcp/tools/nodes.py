"""The tools that describe one node: its payload diff, log, details and prompt."""

from typing import Annotated, Any, TypedDict

from msgspec import Meta

from explorer.mcp.schemas import Arguments, Count, Document, NodeId, Output, Text, Tool
from explorer.payloads.ignore_rules import IgnoreRules
from explorer.presentation.details_document import build_details_json
from explorer.presentation.exports import render_export
from explorer.presentation.exports.json_formats import build_diff_json
from explorer.presentation.log_json import build_log_json
from explorer.presentation.node_json import build_node_json
from explorer.presentation.prompt_output import build_prompt_diff_json
from explorer.services import prompts
from explorer.services.details import load_details_document
from explorer.services.logs import load_log
from explorer.services.masking import mask_payload_pair
from explorer.services.payloads import load_diff_pair
from explorer.services.session import Session
from explorer.services.trees import TreeScope, load_tree


class IgnoreArguments(Arguments, kw_only=True):
    ignore: Annotated[
        tuple[str, ...], Meta(description="JSON Pointers to ignore; * matches one key or index.")
    ] = ()
    ignore_order: Annotated[bool, Meta(description="Ignore the order of list items.")] = False

    @property
    def ignore_rules(self) -> IgnoreRules:
        return IgnoreRules(self.ignore, self.ignore_order)


class _NodeArguments(Arguments, kw_only=True):
    id: NodeId


class _DiffArguments(IgnoreArguments, kw_only=True):
    id: NodeId
    against: Annotated[
        Text, Meta(description="Another node's ID. Its output is compared with this node's output.")
    ] = None
    include_values: Annotated[bool, Meta(description="Also return both whole payloads.")] = False
    recover: Annotated[
        bool, Meta(description="Look in logs for an iteration's payload that MJ omitted.")
    ] = False


class _PayloadSide(TypedDict, total=False):
    state: str
    label: str
    notice: str
    value: Any


class _DiffOutput(Output, total=False):
    run: Document
    node: Document
    counts: dict[str, int] | None
    unified_diff: str
    patch: list[Document] | None
    patch_reason: str
    before: _PayloadSide
    after: _PayloadSide


def get_diff(session: Session, arguments: _DiffArguments) -> Document:
    """Get what a node changed in the payload, as a unified diff and as a JSON Patch.

    Check the `state` of `before` and `after`: a side that is missing or omitted is unknown, not
    unchanged. For an action's parameters and result, or a model's reply, use get_log.
    """
    pair, notes = load_diff_pair(
        session, arguments.id, arguments.against, arguments.ignore_rules, recover=arguments.recover
    )
    pair = mask_payload_pair(pair, session.masker)
    document = build_diff_json(pair)
    document["unified_diff"] = render_export(pair, "text")
    if not arguments.include_values:
        for side in ("before", "after"):
            document[side].pop("value", None)
    if document.get("patch_reason") and not pair.ignore_rules:
        document["patch_reason"] = "A patch would hold masked values. Read unified_diff."
    if notes:
        document["notes"] = notes
    return document


class _LogArguments(_NodeArguments, kw_only=True):
    include_nulls: Annotated[bool, Meta(description="Also return the NULL columns.")] = False


class _LogOutput(Output, total=False):
    node: Document
    kind: Text
    id: Text
    found: bool | None
    record: Document | None
    node_record: Document | None
    rejections: list[Document] | None
    requests: list[Document] | None
    workflows: list[Document]


def get_log(session: Session, arguments: _LogArguments) -> Document:
    """Get the database rows behind a node, by column name.

    `record` is its log: a model call's messages, reply and settings, an action's parameters and
    result, or an agent's run. `node_record` is its own input and output. `rejections` are the
    payload writes and decisions that MJ refused, and `requests` are questions to a human.

    `found` is true if the node points at a log row that exists. If `kind` is null, the node has no
    log, so `found` is false and `record` is the node's own row. NULL columns are left out.
    """
    log = load_log(session, load_tree(session, arguments.id, TreeScope.NODE).node)
    document = {"node": build_node_json(log.node)} | build_log_json(log)
    for key in ("record", "node_record"):
        if document[key] and not arguments.include_nulls:
            document[key] = {
                name: value for name, value in document[key].items() if value is not None
            }
    if log.record and not log.is_found:
        document["notes"] = ["This node points at no log, so `record` is the node's own row."]
    return document


class _DetailsOutput(Output, total=False):
    id: str
    name: str
    status: str
    notices: list[str]
    fields: list[dict[str, str]]
    sections: list[dict[str, str]]


def get_details(session: Session, arguments: _NodeArguments) -> Document:
    """Get a node's configuration and totals, and the meaning of its notes.

    For a task that is skipped, blocked or waiting, `notices` say why, and `sections` show each edge
    condition with the values that it read.
    """
    tree, node = load_tree(session, arguments.id, TreeScope.NEAREST_ROOT, note_byte_budget=None)
    return build_details_json(node, load_details_document(session, tree, node, utc=True))


class _PromptDiffArguments(_NodeArguments, kw_only=True):
    against: Annotated[
        Text, Meta(description="Another model call's node ID, in any run. Default: previous turn.")
    ] = None


class _MessageChange(TypedDict, total=False):
    change: str
    role: Text
    text: Text
    previous_text: Text


class _PromptDiffOutput(Output, total=False):
    before: Document | None
    after: Document
    settings: list[Document]
    messages: list[_MessageChange] | None
    unchanged_message_count: Count
    state: Document | None


def get_prompt_diff(session: Session, arguments: _PromptDiffArguments) -> Document:
    """Get the settings and messages that differ between a model call and the previous turn.

    Use it to see what a model was newly told or lost from its context. With `against` a call in a
    good run, it shows a changed system prompt, model or temperature. `id` must be a prompt node.
    """
    diff = prompts.diff_prompts_by_id(session, arguments.id, arguments.against)
    return build_prompt_diff_json(diff)


TOOLS = [
    Tool(get_diff, _DiffOutput),
    Tool(get_log, _LogOutput),
    Tool(get_details, _DetailsOutput),
    Tool(get_prompt_diff, _PromptDiffOutput),
]
