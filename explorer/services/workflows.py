"""Loads workflow graphs, finds critical paths and explains task statuses."""

from functools import partial

from explorer.analysis.timing.critical_path import find_critical_path
from explorer.analysis.workflow.graph import Workflow, build_workflow
from explorer.analysis.workflow.task_diagnostics import TaskRowReader
from explorer.analysis.workflow.task_explanation import build_task_explanation
from explorer.database.queries.human_requests import load_human_requests
from explorer.database.queries.logs import load_records
from explorer.database.queries.trees import get_observation_time
from explorer.database.queries.workflows import load_assignments, load_edges
from explorer.domain.nodes import Node
from explorer.domain.task_explanation import TaskExplanation
from explorer.domain.tree import Tree
from explorer.services.session import Session


def load_workflow(session: Session, tree: Tree, graph: Node) -> Workflow:
    """Returns the tasks and dependencies of the workflow node `graph`."""
    return build_workflow(tree, graph, partial(load_edges, session.database))


def load_critical_path(session: Session, tree: Tree) -> set[str]:
    """Returns the IDs of the nodes on the critical path of `tree`."""
    return find_critical_path(tree, load_edges(session.database, tree.rows.tasks))


def explain_task(session: Session, tree: Tree, node: Node) -> TaskExplanation:
    """Returns why `node`, a task, workflow or run, did not run or has not finished.

    The result is empty, and no query is run, if `node` ran to its end.
    """
    db = session.database
    reader = TaskRowReader(
        partial(load_edges, db),
        partial(load_assignments, db),
        partial(load_human_requests, db, "Task"),
        partial(load_records, db),
        session.is_structure_only,
    )
    return build_task_explanation(reader, tree, node, get_observation_time(db))
