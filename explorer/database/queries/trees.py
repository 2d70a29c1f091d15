"""Loads the tree that contains a node."""

import dataclasses
from datetime import UTC, datetime

from msgspec.structs import replace

from explorer.common.errors import ExplorerError
from explorer.database.connection import Database
from explorer.database.queries import projections
from explorer.database.queries.crawler import MAX_NODES, NO_NODE_LIMIT, TreeCrawler
from explorer.domain.ids import build_iteration_id, parse_node_id
from explorer.domain.nodes import Node
from explorer.domain.rows import RunRow, StepRow, TaskRow, TreeRows
from explorer.domain.source import SourceKind
from explorer.domain.stalls import find_stalls
from explorer.domain.status import Status
from explorer.domain.tree import Tree

_TreeRow = RunRow | StepRow | TaskRow


class NodeNotFoundError(ExplorerError):
    pass


def get_observation_time(db: Database) -> datetime | None:
    """Returns the time at which rows read from `db` are current: None for a run file."""
    return db.generated_at if db.source.kind is SourceKind.FILE else datetime.now(UTC)


def load_tree(
    db: Database,
    requested_id: str,
    *,
    max_nodes: int = MAX_NODES,
    note_byte_budget: int | None = None,
) -> Tree:
    """Returns the tree of the nearest run or workflow that is or contains `requested_id`.

    Large steps beyond `note_byte_budget` are flagged `NOT_CHECKED`; `reload_tree` checks them.
    """
    requested_id = parse_node_id(requested_id)
    root = _fetch_nearest_root(TreeCrawler(db, max_nodes), requested_id)
    return _require_node(
        _crawl_tree(TreeCrawler(db, max_nodes), root, note_byte_budget, requested_id), requested_id
    )


def load_topmost_tree(db: Database, requested_id: str) -> Tree:
    """Returns the tree of the topmost run or workflow that contains `requested_id`.

    Large steps are flagged `NOT_CHECKED`; `reload_tree` checks them.
    """
    requested_id = parse_node_id(requested_id)
    roots = list_ancestor_roots(db, requested_id)
    nearest_root, topmost_root = roots[0], roots[-1]
    tree = _crawl_tree(TreeCrawler(db, MAX_NODES), topmost_root)
    if requested_id not in tree and topmost_root is not nearest_root:
        tree = _crawl_tree(TreeCrawler(db, MAX_NODES), nearest_root)
    return _require_node(tree, requested_id)


def list_ancestor_roots(db: Database, requested_id: str) -> list[_TreeRow]:
    """Returns the runs and workflows that contain `requested_id`, from nearest to topmost."""
    crawler = TreeCrawler(db, NO_NODE_LIMIT)
    roots = [_fetch_nearest_root(crawler, parse_node_id(requested_id))]
    while parent_root := _fetch_parent_root(crawler, roots[-1]):
        roots.append(parent_root)
    return roots


def reload_tree(db: Database, tree: Tree) -> Tree:
    """Returns the current state of `tree`, or the same object if no row or stall has changed."""
    now = get_observation_time(db)
    crawler, root_id = TreeCrawler(db, MAX_NODES, _exclude_renewed_rows(db, tree)), tree.root.id
    fetch_rows = crawler.fetch_runs if root_id in tree.rows.runs else crawler.fetch_tasks
    if not fetch_rows("ID", [root_id]):
        raise NodeNotFoundError(f"Run {root_id} no longer exists in {db.title}.")
    crawler.fetch_descendants()
    crawler.fetch_logs()
    crawler.add_deferred_notes()
    if crawler.rows != tree.rows or (now and find_stalls(tree, now) != tree.stalls):
        tree = Tree(crawler.rows, root_id)
    tree.record_observation(now)
    return tree


def load_node(db: Database, requested_id: str) -> tuple[Tree, Node]:
    """Returns the node `requested_id` in a tree of only its ancestors, which has no totals."""
    requested_id = parse_node_id(requested_id)
    crawler = TreeCrawler(db, NO_NODE_LIMIT)  # of a loop's iterations, at most one is kept
    root, tasks = _fetch_nearest_root(crawler, requested_id), crawler.rows.tasks
    for task in list(tasks.values()):
        iterations = [
            iteration
            for iteration in task.configuration.iterations
            if build_iteration_id(task.id, iteration.index) == requested_id
        ]
        tasks[task.id] = replace(
            task, configuration=replace(task.configuration, iterations=(*iterations,))
        )
        crawler.fetch_runs("ID", [iteration.agent_run_id for iteration in iterations])
    if isinstance(root, TaskRow):
        crawler.fetch_runs("ID", [root.run_id])  # an export includes the run's name
    crawler.fetch_logs()
    tree = _require_node(Tree(crawler.rows, root.id), requested_id)
    return tree, tree[requested_id]


def _exclude_renewed_rows(db: Database, tree: Tree) -> TreeRows:
    """Returns the rows of `tree` without those whose heartbeat or claim may have been renewed.

    The crawler then fetches them again, even if the renewal left their update time unchanged.
    """
    running_ids = {node.id for node in tree.unfinished_nodes if node.status is Status.RUNNING}
    runs, tasks, table = dict(tree.rows.runs), dict(tree.rows.tasks), db.get_table("Task")
    for run_id in running_ids:
        runs.pop(run_id, None)
    claimed_ids = [
        task_id for task_id in running_ids & tasks.keys() if tasks[task_id].claim_expires
    ]
    statement = table.select("ID", "ClaimExpiresAt")  # spares a loop's large `Configuration`
    for task_id, claim_expires in db.fetch_by_keys(statement, table["ID"], claimed_ids):
        if claim_expires != tasks[task_id].claim_expires:
            del tasks[task_id]
    return dataclasses.replace(tree.rows, runs=runs, tasks=tasks)


def _crawl_tree(
    crawler: TreeCrawler, root: _TreeRow, note_byte_budget: int | None = 0, requested_id: str = ""
) -> Tree:
    rows, now = crawler.rows, get_observation_time(crawler.db)
    if isinstance(root, RunRow):
        rows.runs[root.id] = root
    elif isinstance(root, TaskRow):
        rows.tasks[root.id] = root
    crawler.fetch_descendants()
    crawler.fetch_logs()
    crawler.add_deferred_notes(note_byte_budget, requested_id)
    tree = Tree(rows, root.id)
    tree.record_observation(now)
    return tree


def _require_node(tree: Tree, requested_id: str) -> Tree:
    if requested_id not in tree:
        row_id, _, index = requested_id.partition(":")
        raise NodeNotFoundError(
            f"{row_id} has no iteration with index {index}. The first iteration has index 0."
        )
    return tree


def _fetch_nearest_root(crawler: TreeCrawler, requested_id: str) -> _TreeRow:
    row_id = requested_id.partition(":")[0]
    if runs := crawler.fetch_runs("ID", [row_id]):
        return runs[0]
    if steps := crawler.fetch_steps("ID", [row_id]):
        if runs := crawler.fetch_runs("ID", [steps[0].run_id]):
            return runs[0]
        raise NodeNotFoundError(
            f"Run {steps[0].run_id} of step {row_id} no longer exists in {crawler.db.title}."
        )
    if not (tasks := crawler.fetch_tasks("ID", [row_id])):
        raise NodeNotFoundError(f"No run, step or task in {crawler.db.title} has the ID {row_id}.")
    topmost_task = _fetch_topmost_task(crawler, tasks[0])
    table = crawler.db.get_table("Task")
    statement = table.select("ID").where(projections.build_graph_condition(crawler.db))
    if not topmost_task.parent_id and not crawler.db.fetch_by_keys(
        statement, table["ID"], [topmost_task.id]
    ):
        raise NodeNotFoundError(f"Task {row_id} is an ordinary to-do, not part of a workflow.")
    return topmost_task


def _fetch_topmost_task(crawler: TreeCrawler, task: TaskRow) -> TaskRow:
    while parents := crawler.fetch_tasks("ID", [task.parent_id]):
        task = parents[0]
    return task


def _fetch_parent_root(crawler: TreeCrawler, root: _TreeRow) -> _TreeRow | None:
    """Returns the run or workflow that started `root`, or None.

    `crawler` returns each row once, so a cycle also ends in None.
    """
    if not isinstance(root, RunRow):
        return next(iter(crawler.fetch_runs("ID", [root.run_id])), None)
    if root.parent_run_id:
        return next(iter(crawler.fetch_runs("ID", [root.parent_run_id])), None)
    is_child = crawler.db.get_table("Task")["ParentID"].is_not(None)
    tasks = crawler.fetch_tasks("AgentRunID", [root.id], is_child)
    return _fetch_topmost_task(crawler, tasks[0]) if tasks else None
