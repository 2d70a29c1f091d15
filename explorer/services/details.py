"""Loads a node's details, with why it did not run or has not finished."""

from explorer.database.queries.logs import load_details
from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.presentation.details_document import build_details_document, prepend_explanation
from explorer.presentation.document import Document
from explorer.services.session import Session
from explorer.services.workflows import explain_task


def load_details_document(session: Session, tree: Tree, node: Node, *, utc: bool) -> Document:
    details = session.masker.mask_value(load_details(session.database, node))
    document = build_details_document(tree, details, utc=utc)
    explanation = session.masker.mask_value(explain_task(session, tree, node))
    return session.masker.mask_value(prepend_explanation(document, explanation, utc=utc))
