"""Loads a root with its own steps only, for reading its request without its whole tree."""

from explorer.database.connection import Database
from explorer.database.queries.crawler import NO_NODE_LIMIT, TreeCrawler
from explorer.domain.tree import Tree


def load_shallow_tree(db: Database, root_id: str) -> Tree | None:
    """Returns a tree whose totals are partial, or None if no run or workflow has `root_id`."""
    crawler = TreeCrawler(db, NO_NODE_LIMIT)
    if crawler.fetch_runs("ID", [root_id]):
        crawler.fetch_steps("AgentRunID", [root_id])
    elif not crawler.fetch_tasks("ID", [root_id]):
        return None
    return Tree(crawler.rows, root_id)
