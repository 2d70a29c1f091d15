"""The label, menu, shortcut and icon of every command, in menu order."""
# ruff: noqa: E501

from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto

from explorer.ui.commands.ids import CommandId


class Menu(Enum):
    """A menu. Its value is its title."""

    FILE = "File"
    VIEW = "View"
    THEME = "Theme"  # a submenu of VIEW, with mutually exclusive items
    GO = "Go"
    NODE = "Node"
    TRACE = "Trace"
    COMPARE = "Compare"
    BOOKMARKS = "Bookmarks"
    HELP = "Help"


class Requirement(Enum):
    """What must be open for a command to be enabled."""

    DATABASE = auto()
    RUN = auto()


@dataclass(frozen=True)
class Command:
    menu: Menu | None  # None for a pane command, whose shortcut applies to one focused widget
    label: str  # "&" precedes the mnemonic
    shortcut: str = ""  # in Qt's portable format, where Ctrl is Cmd on macOS
    icon: str = ""
    _: KW_ONLY
    macos_shortcut: str = ""  # replaces `shortcut` on macOS
    requires: Requirement | None = Requirement.RUN
    is_checkable: bool = False  # if so, the handler receives the new checked state
    starts_group: bool = False

    @property
    def name(self) -> str:
        """`label` without its mnemonic marker and ellipsis."""
        return self.label.replace("&", "").removesuffix("…")


# fmt: off
COMMANDS = {
    CommandId.CONNECT: Command(Menu.FILE, "&Connect…", "Ctrl+N", "database", requires=None),
    CommandId.OPEN_FILE: Command(Menu.FILE, "&Open run file…", "Ctrl+O", "folder-open", requires=None),
    CommandId.OPEN_DEMO: Command(Menu.FILE, "Open the &demo", requires=None),
    CommandId.SAVE_RUN: Command(Menu.FILE, "&Save run as…", "Ctrl+S", "save", starts_group=True),
    CommandId.EXPORT_DIFF: Command(Menu.FILE, "&Export diff…", "Ctrl+E", "download"),
    CommandId.EXPORT_TRANSCRIPT: Command(Menu.FILE, "Export &transcript…"),
    CommandId.EXPORT_REPORT: Command(Menu.FILE, "Export re&port…", icon="file-text"),
    CommandId.CLEAR_INDEX: Command(Menu.FILE, "Clear the &index", requires=None, starts_group=True),
    CommandId.QUIT: Command(Menu.FILE, "&Quit", "Ctrl+Q", requires=None, starts_group=True),

    CommandId.SHOW_OVERVIEW: Command(Menu.VIEW, "O&verview", "Ctrl+Shift+O", "chart-column", requires=Requirement.DATABASE, is_checkable=True),
    CommandId.SHOW_RUN: Command(Menu.VIEW, "Run", "Ctrl+Shift+E", "list-tree", requires=None, is_checkable=True),
    CommandId.REFRESH: Command(Menu.VIEW, "&Refresh", "F5", "refresh-cw", requires=Requirement.DATABASE, starts_group=True),
    CommandId.FOLLOW_LIVE_RUNS: Command(Menu.VIEW, "&Follow live runs", "Ctrl+Shift+L", "radio", requires=None, is_checkable=True),
    CommandId.TOGGLE_RUN_LIST: Command(Menu.VIEW, "Run &list", "Ctrl+B", requires=None, is_checkable=True, starts_group=True),
    CommandId.SELECT_TREE_COLUMNS: Command(Menu.VIEW, "Tree &columns…"),
    CommandId.TOGGLE_UTC: Command(Menu.VIEW, "Times in &UTC", "Ctrl+U", requires=None, is_checkable=True),
    CommandId.USE_SYSTEM_THEME: Command(Menu.THEME, "&System", requires=None, is_checkable=True),
    CommandId.USE_LIGHT_THEME: Command(Menu.THEME, "&Light", requires=None, is_checkable=True),
    CommandId.USE_DARK_THEME: Command(Menu.THEME, "&Dark", requires=None, is_checkable=True),
    CommandId.SHOW_TREE: Command(Menu.VIEW, "Tr&ee", "Ctrl+1", "list-tree", starts_group=True),
    CommandId.SHOW_TRANSCRIPT: Command(Menu.VIEW, "Tr&anscript", "Ctrl+2", "message-circle"),
    CommandId.SHOW_GRAPH: Command(Menu.VIEW, "&Graph", "Ctrl+3", "workflow"),
    CommandId.SHOW_COST: Command(Menu.VIEW, "&Spend", "Ctrl+4", "coins"),
    CommandId.SHOW_CONTEXT: Command(Menu.VIEW, "Conte&xt", "Ctrl+5", "layers"),
    CommandId.TOGGLE_WIDE_TIMELINE: Command(Menu.VIEW, "&Wide timeline", "Ctrl+T", "chart-gantt"),
    CommandId.ZOOM_IN: Command(Menu.VIEW, "Zoom &in", "Ctrl+=", "zoom-in", starts_group=True),
    CommandId.ZOOM_OUT: Command(Menu.VIEW, "Zoom &out", "Ctrl+-", "zoom-out"),
    CommandId.ZOOM_TO_FIT: Command(Menu.VIEW, "&Zoom to fit", "Ctrl+0", "scan"),
    CommandId.PAN_LEFT: Command(Menu.VIEW, "&Pan left", "Alt+Shift+Left"),
    CommandId.PAN_RIGHT: Command(Menu.VIEW, "Pa&n right", "Alt+Shift+Right"),

    CommandId.GO_BACK: Command(Menu.GO, "&Back", "Alt+Left", "arrow-left", macos_shortcut="Ctrl+[", requires=Requirement.DATABASE),
    CommandId.GO_FORWARD: Command(Menu.GO, "For&ward", "Alt+Right", "arrow-right", macos_shortcut="Ctrl+]", requires=Requirement.DATABASE),
    CommandId.SHOW_PALETTE: Command(Menu.GO, "Co&mmand palette…", "Ctrl+Shift+K", "command", requires=None, starts_group=True),
    CommandId.SEARCH_RUN_LIST: Command(Menu.GO, "Search &runs, or go to an ID", "Ctrl+K", "search", requires=Requirement.DATABASE),
    CommandId.FILTER_TREE: Command(Menu.GO, "&Filter the tree", "Ctrl+L", "funnel"),
    CommandId.FIND: Command(Menu.GO, "Fin&d in this pane", "Ctrl+F", requires=Requirement.DATABASE),
    CommandId.GO_TO_NEXT_FAILURE: Command(Menu.GO, "&Next failure", "F8", starts_group=True),
    CommandId.GO_TO_PREVIOUS_FAILURE: Command(Menu.GO, "&Previous failure", "Shift+F8"),
    CommandId.GO_TO_NEXT_CHANGE: Command(Menu.GO, "Next &change", "F7"),
    CommandId.GO_TO_PREVIOUS_CHANGE: Command(Menu.GO, "Previous c&hange", "Shift+F7"),
    CommandId.GO_TO_ITERATION: Command(Menu.GO, "Go to &iteration…", "Ctrl+G", "repeat"),
    CommandId.FOCUS_NEXT_PANE: Command(Menu.GO, "Next p&ane", "F6", requires=None, starts_group=True),
    CommandId.FOCUS_PREVIOUS_PANE: Command(Menu.GO, "Previous pan&e", "Shift+F6", requires=None),

    CommandId.OPEN_LOG: Command(Menu.NODE, "Open &log in a tab", "Ctrl+Return", "scroll-text"),
    CommandId.SHOW_DIFF: Command(Menu.NODE, "Show &diff", "Ctrl+D"),
    CommandId.SHOW_PROMPT_DIFF: Command(Menu.NODE, "Show &prompt diff", "Ctrl+Shift+D", "sparkles"),
    CommandId.SHOW_LOG: Command(Menu.NODE, "Show lo&g", "Ctrl+J"),
    CommandId.SHOW_DETAILS: Command(Menu.NODE, "Show de&tails", "Ctrl+I", "info"),
    CommandId.COPY_NODE_ID: Command(Menu.NODE, "Copy &ID", "Ctrl+Shift+I", "copy"),
    CommandId.COPY_SUMMARY: Command(Menu.NODE, "Copy &summary", "Ctrl+Shift+S"),
    CommandId.TOGGLE_MAXIMIZED_TAB: Command(Menu.NODE, "&Maximise or restore the tab", "Ctrl+Shift+M", requires=None, starts_group=True),
    CommandId.CLOSE_TAB: Command(Menu.NODE, "&Close tab", "Ctrl+W", requires=None),
    CommandId.CLOSE_ALL_TABS: Command(Menu.NODE, "Close &all tabs", requires=None),

    CommandId.SEARCH_RUN: Command(Menu.TRACE, "&Search the run…", "Ctrl+Shift+F", "text-search"),
    # macOS reserves Cmd+H for Hide. Its browsers open their history with Cmd+Y.
    CommandId.SHOW_VALUE_HISTORY: Command(Menu.TRACE, "&History of a value…", "Ctrl+H", "history", macos_shortcut="Ctrl+Y"),
    CommandId.HIDE_UNCHANGED_NODES: Command(Menu.TRACE, "Hide &unchanged nodes", "Ctrl+Shift+H", "eye-off"),

    CommandId.TOGGLE_PIN: Command(Menu.COMPARE, "&Pin or unpin this node", "Ctrl+P", "pin"),
    CommandId.COMPARE_WITH_PINNED_NODE: Command(Menu.COMPARE, "Compare with the pi&nned node", "Ctrl+Shift+P"),
    CommandId.COMPARE_WITH_PREVIOUS_ITERATION: Command(Menu.COMPARE, "Compare with the pre&vious iteration", "Ctrl+[", macos_shortcut="Ctrl+Alt+["),
    CommandId.COMPARE_WITH_LAST_SUCCESSFUL_RUN: Command(Menu.COMPARE, "Compare with the &last successful run", "Ctrl+Shift+R", starts_group=True),
    CommandId.COMPARE_WITH_RUN: Command(Menu.COMPARE, "Compare with another &run…", "Ctrl+R", "git-compare"),
    CommandId.CLOSE_COMPARISON: Command(Menu.COMPARE, "&Close the comparison"),

    CommandId.BOOKMARK_NODE: Command(Menu.BOOKMARKS, "Bookmark this &node…", "F2", "bookmark"),
    CommandId.BOOKMARK_RUN: Command(Menu.BOOKMARKS, "Bookmark this &run…"),
    CommandId.SAVE_FILTER: Command(Menu.BOOKMARKS, "Save the current &filter…", icon="funnel-plus", requires=Requirement.DATABASE),
    CommandId.SHOW_BOOKMARKS: Command(Menu.BOOKMARKS, "&Bookmarks and saved filters…", "Ctrl+Shift+B", requires=Requirement.DATABASE, starts_group=True),

    CommandId.SHOW_SHORTCUTS: Command(Menu.HELP, "&Keyboard shortcuts", "F1", "keyboard", requires=None),
    CommandId.COPY_DIAGNOSTICS: Command(Menu.HELP, "Copy &diagnostics", icon="copy", requires=None),
    CommandId.SHOW_ABOUT: Command(Menu.HELP, "&About", requires=None),

    CommandId.COPY_DIFF_VALUE: Command(None, "Copy the diff's value", "Ctrl+C"),
    CommandId.COPY_DIFF_PATH: Command(None, "Copy the path of the diff's value", "Ctrl+Shift+C"),
    CommandId.COPY_ITERATION_TABLE: Command(None, "Copy the table of iterations", "Ctrl+C"),
}
# fmt: on
