"""Fetches the edits of agents, prompts and templates that MJ recorded in a period."""

from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sql

from explorer.database.connection import Database
from explorer.database.queries.filters import build_period_condition
from explorer.database.queries.logs import load_records, stream_records
from explorer.database.queries.projections import fetch_names
from explorer.domain.overview.period_comparison import EditTarget, FieldEdit, RecordedEdit
from explorer.domain.overview.periods import Period
from explorer.domain.stored_json import parse_or_none
from explorer.payloads.values import dump_json

_REQUIRED_COLUMNS = {
    "Entity": ("BaseTable",),
    "RecordChange": ("EntityID", "RecordID", "ChangedAt", "ChangesJSON"),
    "TemplateContent": ("TemplateID",),
    "AIPrompt": ("TemplateID",),
}


def list_unreadable_sources(db: Database) -> list[str]:
    """Returns the tables and columns that `load_recorded_edits` needs and cannot read."""
    sources = []
    for name, columns in _REQUIRED_COLUMNS.items():
        table = db.get_table(name)
        missing = [f"{name}.{column}" for column in columns if not table.has_column(column)]
        sources += missing if table.is_readable else [name]
    return sources


def load_recorded_edits(
    db: Database, period: Period, mask_text: Callable[[str], str]
) -> list[RecordedEdit]:
    """Returns the edits in `period`, oldest first. A template's has its prompt's name."""
    edits = list(_load_updates(db, period, mask_text))
    contents = db.get_table(EditTarget.TEMPLATE)
    recorded_ids = {row_id for row_id, _ in edits}
    statement = contents.select("ID", "__mj_UpdatedAt").where(
        build_period_condition(contents["__mj_UpdatedAt"], period)
    )
    edits += [
        (row_id, RecordedEdit(EditTarget.TEMPLATE, "", timestamp))
        for row_id, timestamp in (db.fetch_rows(statement) if contents.is_readable else ())
        if row_id not in recorded_ids
    ]
    subjects = {
        key: _load_edited_agents_and_prompts(db, period, *key)
        for key in {(row_id, edit.target) for row_id, edit in edits}
    }
    named_edits = [
        RecordedEdit(edit.target, name, edit.timestamp, edit.user, edit.fields, used_prompts)
        for row_id, edit in edits
        for name, used_prompts in subjects[row_id, edit.target]
    ]
    return sorted(named_edits, key=lambda edit: (edit.timestamp, edit.name))


def _load_updates(
    db: Database, period: Period, mask_text: Callable[[str], str]
) -> Iterator[tuple[str, RecordedEdit]]:
    """Yields the ID of each edited row, with an edit that has no name yet."""
    entities, changes = db.get_table("Entity"), db.get_table("RecordChange")
    if not (entities.is_readable and changes.is_readable):
        return
    is_target = sql.or_(*(entities["BaseTable"] == target.value for target in EditTarget))
    targets = dict(db.fetch_rows(entities.select("ID", "BaseTable").where(is_target)))
    statement = changes.select("ID", "EntityID", "RecordID", "ChangedAt", "UserID", "Type")
    statement = statement.where(build_period_condition(changes["ChangedAt"], period))
    rows = db.fetch_by_keys(statement, changes["EntityID"], targets)
    rows = [row for row in rows if row[2] and row[5] in ("Update", None)]
    user_names = fetch_names(db, ["User"], [row[4] for row in rows])
    records = stream_records(db, "RecordChange", [row[0] for row in rows], ["ChangesJSON"])
    for (_, entity_id, record_id, timestamp, user_id, _), record in zip(rows, records, strict=True):
        fields = _parse_fields(record["ChangesJSON"] if record else None, mask_text)
        if fields:
            target, user = EditTarget(targets[entity_id]), user_names.get(user_id)
            row_id = record_id.rpartition("|")[2].lower()
            yield row_id, RecordedEdit(target, "", timestamp, user, fields)


def _parse_fields(text: str | None, mask_text: Callable[[str], str]) -> tuple[FieldEdit, ...]:
    def format_value(value: Any) -> str | None:
        if value is None:
            return None
        return mask_text(value if isinstance(value, str) else dump_json(value))

    members = parse_or_none(text)
    return tuple(
        FieldEdit(name, format_value(entry.get("oldValue")), format_value(entry.get("newValue")))
        for name, entry in (members.items() if isinstance(members, dict) else ())
        if isinstance(entry, dict) and not name.startswith("__mj_")
    )


def _load_edited_agents_and_prompts(
    db: Database, period: Period, row_id: str, target: EditTarget
) -> list[tuple[str, frozenset[str]]]:
    """Returns the name and the `used_prompts` of each agent or prompt that `row_id` defines."""
    column = "TemplateID" if target is EditTarget.TEMPLATE else "Name"
    value = load_records(db, target, [row_id], [column]).get(row_id, {}).get(column)
    if target is EditTarget.AGENT:
        return [(value or row_id, frozenset())]
    prompts = [{"ID": row_id, "Name": value}] if value else []
    if target is EditTarget.TEMPLATE and value:
        prompts = db.fetch_records("AIPrompt", ["ID", "Name"], "TemplateID", [value])
    return [(prompt["Name"], _load_used_prompts(db, period, prompt["ID"])) for prompt in prompts]


def _load_used_prompts(db: Database, period: Period, prompt_id: str) -> frozenset[str]:
    """An agent type's prompt wraps each agent's own, under whose name the index has the call."""
    calls, used_ids = db.get_table("AIPromptRun"), set()
    statement = calls.select("ChildPromptID").where(build_period_condition(calls["RunAt"], period))
    for column in ("PromptID", "ChildPromptID"):
        rows = db.fetch_by_keys(statement.distinct(), calls[column], [prompt_id])
        used_ids |= {row[0] or prompt_id for row in rows}
    return frozenset(fetch_names(db, ["AIPrompt"], used_ids).values())
