"""What the window shows for one connection, and its storage in `workspaces.json`."""

from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum

from explorer.common.errors import ExplorerError
from explorer.common.settings_file import SettingsFile
from explorer.domain.user_data import RunListCriteria
from explorer.ui.overview.state import OverviewState
from explorer.ui.widgets.document_view import ALL_SECTIONS_INDEX

_MAX_CONNECTION_COUNT = 50
_LOCK_TIMEOUT_SECONDS = 1  # closing the window waits for the write


class TabKind(StrEnum):
    LOG = "log"
    ITERATIONS = "iterations"
    SEARCH = "search"
    HISTORY = "history"


@dataclass(frozen=True)
class TabState:
    """A tab of the bottom panel."""

    kind: TabKind
    subject: str  # the ID of a log's node or of a loop, or else the query
    is_current: bool = False
    section_index: int = ALL_SECTIONS_INDEX  # of a log
    is_regex: bool = False  # of a search


@dataclass(frozen=True)
class RunState:
    run_id: str
    node_id: str
    view_tab: str = ""  # the tab's title
    side_tab: str = ""
    tree_filter: str = ""
    hides_unchanged_nodes: bool = False
    tabs: tuple[TabState, ...] = ()


@dataclass(frozen=True)
class WorkspaceState:
    connection: str  # from `get_connection_key`
    run: RunState | None = None
    run_list: RunListCriteria = field(default_factory=RunListCriteria)
    is_run_list_visible: bool = True
    overview: OverviewState = field(default_factory=OverviewState)
    is_overview_visible: bool = False

    def __post_init__(self) -> None:
        self.overview.get_criteria()  # validates the period


_FILE = SettingsFile("workspaces.json", "workspaces", WorkspaceState, is_disposable=True)


def load_state(connection: str) -> WorkspaceState:
    """Returns the defaults if `connection` has no readable state."""
    with suppress(ExplorerError):
        for state in _FILE.read_items():
            if state.connection == connection:
                return state
    return WorkspaceState(connection)


def save_states(pending_states: dict[str, WorkspaceState]) -> None:
    """Moves `pending_states`, keyed by connection, to the file. Ignores write errors.

    They are read under the lock, so a delayed call cannot write an outdated state.
    """
    with suppress(ExplorerError), _FILE.edit_items(_LOCK_TIMEOUT_SECONDS) as states:
        while pending_states:
            connection, new_state = pending_states.popitem()
            other_states = [state for state in states if state.connection != connection]
            states[:] = [new_state, *other_states][:_MAX_CONNECTION_COUNT]
