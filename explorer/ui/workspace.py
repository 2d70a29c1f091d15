"""The selection state that every pane observes: a session, a run's tree, and one of its nodes."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from PySide6.QtCore import QObject, Signal

from explorer.common.errors import ExplorerError
from explorer.common.jobs import run_checkpoint
from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.presentation.log_titles import format_lookup_notice
from explorer.services.session import Session
from explorer.services.trees import LoadedNode, TreeScope, load_tree, reload_tree
from explorer.ui import preferences
from explorer.ui.jobs import JobRunner

T = TypeVar("T")
_SelectionCallback = Callable[[Node], object] | None  # called once the node is selected
_DEBOUNCE_SECONDS = 0.08
_MIN_NODES_FOR_BACKGROUND_RELEASE = 10_000
_RELEASE_BATCH_SIZE = 2_000


class NodeContext(NamedTuple):
    """A node with the session and tree that are needed to load its data, whichever run is open."""

    session: Session
    tree: Tree
    node: Node


class Workspace(QObject):
    session_closing = Signal()  # `session` is about to be replaced
    database_changed = Signal()  # `session` was replaced
    tree_opened = Signal()  # `tree` is a different run, or None; `node_changed` follows
    tree_refreshed = Signal()  # `tree` is the same run, with newer rows
    tree_polled = Signal(object)  # the error, or None: `tree.observed_at` may then be later
    node_changed = Signal()  # `selected_node` is a different node
    node_refreshed = Signal()  # `selected_node` is the same node, with newer rows
    open_failed = Signal(str, object)  # the requested ID, and the ExplorerError
    connection_restored = Signal()
    polling_suspended = Signal(bool)  # False when polling resumes
    time_zone_changed = Signal()
    log_requested = Signal(object)  # a Node of `tree`
    search_requested = Signal(str)  # for this text in all that `tree` stores
    status_message_posted = Signal(str)  # a transient message for the status bar

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.session: Session | None = None
        self.tree: Tree | None = None
        self.selected_node: Node | None = None
        self.utc: bool = preferences.load_setting("utc", False)
        self.tree_load_runner = JobRunner(self)
        self._note_load_runner = JobRunner(self)
        self._last_navigation_time = 0.0
        self._is_navigating_rapidly = False

    @property
    def selection(self) -> NodeContext | None:
        session, tree, node = self.session, self.tree, self.selected_node
        return NodeContext(session, tree, node) if session and tree and node else None

    def refresh_context(self, context: NodeContext) -> NodeContext:
        """Returns the node of `context` from the current `tree`, or `context` if it is absent."""
        if self.tree and context.session is self.session and context.node.id in self.tree:
            return NodeContext(context.session, self.tree, self.tree[context.node.id])
        return context

    def set_session(self, session: Session | None) -> None:
        """Makes `session` current, clears the selection, and closes the previous session."""
        self.session_closing.emit()
        previous_session, self.session = self.session, session
        self.tree_load_runner.cancel_job()
        self._set_tree(None, None)
        self.database_changed.emit()
        if previous_session:
            previous_session.close()

    def open_run(
        self,
        node_id: str,
        *,
        select_first_failure: bool = True,
        choose_node: Callable[[Tree], Node] | None = None,
        on_selected: _SelectionCallback = None,
        on_error: Callable[[ExplorerError], object] | None = None,
    ) -> None:
        """Loads the topmost run that contains `node_id`, and selects that node.

        With `select_first_failure`, the ID of a failed root selects its root cause instead.
        `choose_node` is called on the job's thread, and its result is selected instead.
        `node_id` may be the ID of a node's log. If the load fails, the open run stays open, and
        the error is displayed unless `on_error` handles it.
        """
        session = self.session
        if session is None:
            return

        def load_selection() -> tuple[LoadedNode, str | None]:
            tree, node = load_tree(session, node_id, TreeScope.TOPMOST_ROOT)
            notice = format_lookup_notice(node_id, node)
            if choose_node:
                node = choose_node(tree)
            elif select_first_failure and node is tree.root:
                node = tree.find_root_cause() or node
            return LoadedNode(tree, node), notice

        def apply_selection(selection: LoadedNode, notice: str | None) -> None:
            self._set_tree(selection.tree, selection.node)
            if notice:
                self.status_message_posted.emit(notice)
            if on_selected:
                on_selected(selection.node)

        def handle_error(error: ExplorerError) -> None:
            if self.tree and not select_first_failure:  # a broken link in the open run
                self.status_message_posted.emit(str(error))
            else:
                self.open_failed.emit(node_id, error)

        self._record_navigation()
        self.tree_load_runner.run_job(
            self.debounce_load(load_selection),
            lambda result: apply_selection(*result),
            on_error or handle_error,
        )

    def reload_run(self) -> None:
        """Reloads every row of the open run, unless a load is in progress."""
        session, tree = self.session, self.tree
        if session and tree and not self.tree_load_runner.is_busy:
            self.tree_load_runner.run_job(
                lambda: (
                    load_tree(
                        session, tree.root.id, TreeScope.NEAREST_ROOT, note_byte_budget=None
                    ).tree
                ),
                self.update_tree,
                lambda error: self.status_message_posted.emit(
                    f"Could not refresh the run. {error}"
                ),
            )

    def navigate_to_node(self, node_id: str, on_selected: _SelectionCallback = None) -> None:
        """Selects the node `node_id`, first loading its run if `tree` does not contain it."""
        if self.tree and node_id in self.tree:
            self.tree_load_runner.cancel_job()
            self.select_node(self.tree[node_id])
            if on_selected:
                on_selected(self.tree[node_id])
        else:
            self.open_run(node_id, select_first_failure=False, on_selected=on_selected)

    def select_node(self, node: Node) -> None:
        """Selects `node`. Does nothing if it is already selected or is not in `tree`."""
        if (
            self.tree
            and node.id in self.tree
            and (self.selected_node is None or node.id != self.selected_node.id)
        ):
            self._record_navigation()
            self.selected_node = self.tree[node.id]
            self.node_changed.emit()

    def update_tree(self, tree: Tree) -> None:
        """Replaces the open run's tree with its newer version `tree`.

        If the selected node was deleted, selects its nearest remaining ancestor.
        """
        if (
            not self.tree
            or not self.selected_node
            or tree is self.tree
            or tree.root.id != self.tree.root.id
        ):
            return
        previous_node = self.selected_node
        self.selected_node = next(
            tree[node.id] for node in self.tree.iterate_to_root(previous_node) if node.id in tree
        )
        _release_tree_in_background(self.tree)
        self.tree = tree
        self.tree_refreshed.emit()
        if self.selected_node.id != previous_node.id:
            self.node_changed.emit()
        elif self.selected_node != previous_node:
            self.node_refreshed.emit()

    def set_utc(self, utc: bool) -> None:
        self.utc = utc
        preferences.save_setting("utc", utc)
        self.time_zone_changed.emit()

    def debounce_load(self, load: Callable[[], T]) -> Callable[[], T]:
        """Wraps `load` so that, during key auto-repeat, it can be cancelled before it queries."""
        should_delay = self._is_navigating_rapidly

        def load_after_delay() -> T:
            if should_delay:
                time.sleep(_DEBOUNCE_SECONDS)
                run_checkpoint()
            return load()

        return load_after_delay

    def _record_navigation(self) -> None:
        now = time.monotonic()
        self._is_navigating_rapidly = now - self._last_navigation_time < _DEBOUNCE_SECONDS
        self._last_navigation_time = now

    def _set_tree(self, tree: Tree | None, selected_node: Node | None) -> None:
        _release_tree_in_background(self.tree)
        self.tree, self.selected_node = tree, selected_node
        self._is_navigating_rapidly = False
        self.tree_opened.emit()
        self.node_changed.emit()
        self._load_deferred_notes()

    def _load_deferred_notes(self) -> None:
        """Checks the open tree's large steps in the background, after the tree is displayed."""
        session, tree = self.session, self.tree
        if not (session and tree and tree.deferred_step_count):
            self._note_load_runner.cancel_job()
            return
        self._note_load_runner.run_job(
            lambda: reload_tree(session, tree),
            lambda checked_tree: self.update_tree(checked_tree) if self.tree is tree else None,
            lambda error: self.status_message_posted.emit(
                f"Could not check the run's large steps. {error}"
            ),
        )


def _release_tree_in_background(tree: Tree | None) -> None:
    """Deallocates a large `tree` in batches on a thread; 100,000 nodes at once stall the GUI."""
    if tree is None or len(tree.nodes) < _MIN_NODES_FOR_BACKGROUND_RELEASE:
        return
    references = [*tree.nodes, *tree.rows.prompts.values(), *tree.rows.actions.values()]

    def release_references() -> None:
        time.sleep(0.3)  # for the panes to release their references to `tree`
        while references:
            del references[-_RELEASE_BATCH_SIZE:]

    threading.Thread(target=release_references, daemon=True).start()
