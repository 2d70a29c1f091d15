"""Loads a node's log, and exports it as text."""

from dataclasses import replace

from explorer.database.queries import logs
from explorer.domain.logs import NodeLog
from explorer.domain.nodes import Node
from explorer.presentation.log_document import build_log_document
from explorer.presentation.masking import format_masked_count
from explorer.services.masking import MaskedText, create_output_session, mask_output_text
from explorer.services.session import Session


def load_log(session: Session, node: Node) -> NodeLog:
    """Returns the log of `node`, with the node's own texts, requests and workflows."""
    return session.masker.mask_value(logs.load_log(session.database, node))


def load_log_record(session: Session, node: Node) -> NodeLog:
    """Returns only the row that `node` points at, or its own row if it has no log pointer."""
    return session.masker.mask_value(logs.load_log_record(session.database, node))


def export_log(
    session: Session,
    run: Node,
    node: Node,
    *,
    utc: bool,
    is_record_only: bool = False,
    is_masked: bool = True,
) -> MaskedText:
    """Returns the log of `node` as text, with the IDs of its run, node and log."""
    session = create_output_session(session, node.id, is_masked=is_masked)
    log = (load_log_record if is_record_only else load_log)(session, node)
    document = build_log_document(log, utc=utc)
    id_fields = [("Run", f"{run.name} ({run.id})"), ("Node ID", node.id)]
    id_fields += [("Log ID", node.log_id)] if node.log_id else []
    text, count = mask_output_text(
        session, replace(document, fields=[*id_fields, *document.fields]).format_text()
    )
    return MaskedText(f"{text}\n{format_masked_count(count)}\n" if count else text, count)
