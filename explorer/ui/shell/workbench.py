"""Creates the panes, lays them out in the main window, and connects their signals and commands."""

from PySide6.QtCore import QByteArray, QPoint, Qt
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QApplication, QMenu, QSplitter, QWidget

from explorer.common.errors import ExplorerError
from explorer.domain.source import SourceKind
from explorer.ui import preferences
from explorer.ui.bottom_panel import BottomPanel
from explorer.ui.charts.feature import ChartsFeature
from explorer.ui.commands.definitions import COMMANDS, Requirement
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.palette import CommandPalette, create_command_entry
from explorer.ui.commands.registry import CommandRegistry, Handlers
from explorer.ui.comparison.feature import ComparisonFeature
from explorer.ui.iterations.feature import IterationsFeature
from explorer.ui.overview.feature import OverviewFeature
from explorer.ui.polling import ConnectionMonitor, LiveRunMonitor
from explorer.ui.resume.history import NavigationHistory
from explorer.ui.run_list.pane import RunListPane
from explorer.ui.run_pane import RunPane
from explorer.ui.shell.bars import ConnectionBanners, MainStatusBar, MainToolBar
from explorer.ui.shell.bookmark_controller import BookmarkController
from explorer.ui.shell.connection_controller import ConnectionController
from explorer.ui.shell.diagnostics import format_diagnostics
from explorer.ui.shell.find_routing import find_in_focused_pane
from explorer.ui.shell.main_window import MainWindow
from explorer.ui.shell.menus import create_node_menu, create_source_menu, populate_menu_bar
from explorer.ui.shell.report_controller import ReportController
from explorer.ui.shell.shortcuts_dialog import ShortcutsDialog
from explorer.ui.shell.state_controller import StateController
from explorer.ui.side_panel import SidePanel
from explorer.ui.tracing.feature import TracingFeature
from explorer.ui.transcript.feature import TranscriptFeature
from explorer.ui.tree.pane import RunTreePane
from explorer.ui.widgets.controls import contains_focus, copy_to_clipboard, create_vbox
from explorer.ui.widgets.splitters import widen_last_pane_while_checked
from explorer.ui.widgets.status_widgets import JobProgressBar
from explorer.ui.workspace import Workspace


class Workbench(QWidget):
    def __init__(self, main_window: MainWindow) -> None:
        super().__init__(main_window)
        self.main_window = main_window
        self.workspace = workspace = Workspace(self)
        self.connection_controller = ConnectionController(main_window, workspace)
        self.live_run_monitor = LiveRunMonitor(self, workspace)
        self.run_list_pane = RunListPane(workspace)
        self.tree_pane = RunTreePane(workspace)
        self.run_pane = RunPane(workspace, self.tree_pane)
        self.side_panel = SidePanel(workspace)
        self.bottom_panel = BottomPanel(workspace)
        self.banners = ConnectionBanners(workspace, ConnectionMonitor(workspace))
        self.tracing_feature = TracingFeature(
            workspace, self.run_pane, self.side_panel, self.bottom_panel
        )
        self.comparison_feature = ComparisonFeature(workspace, self.run_pane, self.side_panel)
        self.iterations_feature = IterationsFeature(
            workspace, self.bottom_panel, self.comparison_feature.add_previous_iteration_shortcut
        )
        self.charts_feature = ChartsFeature(workspace, self.run_pane)
        self.transcript_feature = TranscriptFeature(
            workspace, self.run_pane, self.side_panel, self.comparison_feature
        )
        self.report_controller = ReportController(main_window, workspace)
        self.overview_feature = OverviewFeature(workspace, self.tree_pane)
        self.history = NavigationHistory(
            workspace, self.run_pane.view_tabs, self.overview_feature, main_window.windowHandle()
        )
        self.bookmark_controller = BookmarkController(self)
        self.state_controller = StateController(self)
        handlers = self.overview_feature.wrap_run_handlers(self._collect_handlers())
        self.command_registry = CommandRegistry(main_window, workspace, handlers)
        self._initialize_checked_states()
        self._create_layout()
        self._add_bars()

        self.run_list_pane.run_activated.connect(self.tree_pane.setFocus)
        self.bottom_panel.last_tab_closed.connect(self.tree_pane.setFocus)
        self.tree_pane.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree_pane.view.customContextMenuRequested.connect(self._show_node_menu)
        self.connection_controller.connection_failed.connect(self._show_connection_error)
        self.overview_feature.visibility_changed.connect(self._handle_workspace_switch)
        self.history.availability_changed.connect(self.command_registry.set_available)
        self.overview_feature.search_requested.connect(self.tracing_feature.search_text)
        self.overview_feature.comparison_requested.connect(
            self.comparison_feature.run_controller.compare_with_run
        )
        workspace.database_changed.connect(self._handle_session_change)
        main_window.file_open_requested.connect(self.connection_controller.open_path)
        main_window.about_to_close.connect(self._close_session)

    def reload_data(self) -> None:
        if overview_pane := self.overview_feature.visible_pane:
            overview_pane.context.refresh_index()
        self.run_list_pane.reload_runs()
        self.workspace.reload_run()

    def set_run_list_visible(self, is_visible: bool) -> None:
        self.run_list_pane.setVisible(is_visible)
        self.command_registry.get_action(CommandId.TOGGLE_RUN_LIST).setChecked(is_visible)

    def focus_run_search(self) -> None:
        self.bottom_panel.restore_size()
        self.set_run_list_visible(True)
        self.run_list_pane.filter_bar.search_input.setFocus()
        self.run_list_pane.filter_bar.search_input.selectAll()

    def focus_tree_filter(self) -> None:
        filter_input = self.run_pane.show_tree_tab().filter_input
        filter_input.setFocus()
        filter_input.selectAll()

    def open_find_bar(self) -> None:
        pane_handlers = {
            self.run_list_pane: self.focus_run_search,
            self.run_pane: self.focus_tree_filter,
        }
        find_in_focused_pane(self, pane_handlers)

    def show_palette(self) -> None:
        def open_node(node_id: str) -> None:
            self.workspace.open_run(
                node_id, on_selected=lambda _: self.overview_feature.set_visible(False)
            )

        actions = self.command_registry.list_available_actions()
        actions.remove(self.command_registry.get_action(CommandId.SHOW_PALETTE))
        entries = self.bookmark_controller.list_palette_entries()
        entries += map(create_command_entry, actions)
        CommandPalette(self, entries, open_node if self.workspace.session else None).show()

    def show_save_run_dialog(self) -> None:
        from explorer.ui.shell.save_run_dialog import SaveRunDialog  # slow to import

        if selection := self.workspace.selection:
            SaveRunDialog(self.main_window, self.workspace, *selection).open()

    def copy_node_id(self) -> None:
        if node := self.workspace.selected_node:
            copy_to_clipboard(node.id)
            self.workspace.status_message_posted.emit(f"Copied {node.id}")

    def copy_diagnostics(self) -> None:
        copy_to_clipboard(format_diagnostics(self.workspace.session))
        self.workspace.status_message_posted.emit("Copied the diagnostics")

    def close_tab(self) -> None:
        """Closes the run comparison if it is the active view, else the current bottom tab."""
        view = self.comparison_feature.run_controller.view
        if (
            view
            and view.isVisible()
            and (contains_focus(self.run_pane) or self.bottom_panel.isHidden())
        ):
            self.comparison_feature.run_controller.close_comparison()
            self.tree_pane.setFocus()
        else:
            self.bottom_panel.close_current_tab()

    def move_focus(self, direction: int) -> None:
        """Focuses the next visible pane if `direction` is 1, or the previous one if it is -1."""
        if overview_pane := self.overview_feature.visible_pane:
            overview_pane.move_focus(direction)
            return
        targets = {
            self.run_list_pane: self.run_list_pane,
            self.run_pane: self.run_pane.view_tabs.currentWidget(),
            self.side_panel: self.side_panel.tabs.currentWidget(),
            self.bottom_panel: self.bottom_panel.currentWidget(),
        }
        panes = [pane for pane, target in targets.items() if target and target.isVisible()]
        focused_widget = QApplication.focusWidget() or self
        current_index = next(
            (index for index, pane in enumerate(panes) if pane.isAncestorOf(focused_widget)),
            -direction,
        )
        if panes:
            targets[panes[(current_index + direction) % len(panes)]].setFocus()

    def _collect_handlers(self) -> Handlers:
        main_window, workspace, connections = (
            self.main_window,
            self.workspace,
            self.connection_controller,
        )
        show_tree, show_diff = self.run_pane.show_tree_tab, self.side_panel.show_diff_tab
        return {
            CommandId.CONNECT: connections.show_connection_dialog,
            CommandId.OPEN_FILE: connections.show_open_file_dialog,
            CommandId.OPEN_DEMO: connections.open_demo,
            CommandId.SAVE_RUN: self.show_save_run_dialog,
            CommandId.EXPORT_DIFF: lambda: show_diff().export_diff(),
            CommandId.QUIT: main_window.close,
            CommandId.REFRESH: self.reload_data,
            CommandId.FOLLOW_LIVE_RUNS: self._set_following_enabled,
            CommandId.TOGGLE_RUN_LIST: self.set_run_list_visible,
            CommandId.SELECT_TREE_COLUMNS: lambda: show_tree().view.show_column_menu(),
            CommandId.TOGGLE_UTC: workspace.set_utc,
            CommandId.USE_SYSTEM_THEME: lambda _: main_window.set_theme("system"),
            CommandId.USE_LIGHT_THEME: lambda _: main_window.set_theme("light"),
            CommandId.USE_DARK_THEME: lambda _: main_window.set_theme("dark"),
            CommandId.SHOW_PALETTE: self.show_palette,
            CommandId.SEARCH_RUN_LIST: self.focus_run_search,
            CommandId.FILTER_TREE: self.focus_tree_filter,
            CommandId.FIND: self.open_find_bar,
            CommandId.GO_TO_NEXT_FAILURE: lambda: self.tree_pane.select_adjacent_failure(1),
            CommandId.GO_TO_PREVIOUS_FAILURE: lambda: self.tree_pane.select_adjacent_failure(-1),
            CommandId.GO_TO_NEXT_CHANGE: lambda: show_diff().select_next_change(),
            CommandId.GO_TO_PREVIOUS_CHANGE: lambda: show_diff().select_previous_change(),
            CommandId.FOCUS_NEXT_PANE: lambda: self.move_focus(1),
            CommandId.FOCUS_PREVIOUS_PANE: lambda: self.move_focus(-1),
            CommandId.OPEN_LOG: self.side_panel.open_log,
            CommandId.SHOW_DIFF: lambda: show_diff().setFocus(),
            CommandId.SHOW_LOG: self.side_panel.show_log_tab,
            CommandId.SHOW_DETAILS: self.side_panel.show_details_tab,
            CommandId.COPY_NODE_ID: self.copy_node_id,
            CommandId.TOGGLE_MAXIMIZED_TAB: self.bottom_panel.toggle_maximized,
            CommandId.CLOSE_TAB: self.close_tab,
            CommandId.CLOSE_ALL_TABS: self.bottom_panel.close_all_tabs,
            CommandId.SHOW_SHORTCUTS: lambda: ShortcutsDialog(main_window).open(),
            CommandId.COPY_DIAGNOSTICS: self.copy_diagnostics,
            CommandId.SHOW_ABOUT: main_window.show_about_dialog,
            **self.iterations_feature.handlers,
            **self.tracing_feature.handlers,
            **self.comparison_feature.handlers,
            **self.charts_feature.handlers,
            **self.transcript_feature.handlers,
            **self.overview_feature.handlers,
            **self.report_controller.handlers,
            **self.history.handlers,
            **self.bookmark_controller.handlers,
        }

    def _initialize_checked_states(self) -> None:
        workspace_group = QActionGroup(self)
        for command_id in (CommandId.SHOW_OVERVIEW, CommandId.SHOW_RUN):
            workspace_group.addAction(self.command_registry.get_action(command_id))
        checked_states = {
            CommandId.SHOW_RUN: True,
            CommandId.FOLLOW_LIVE_RUNS: True,
            CommandId.TOGGLE_RUN_LIST: True,
            CommandId.TOGGLE_UTC: self.workspace.utc,
            CommandId.USE_SYSTEM_THEME: self.main_window.theme_mode == "system",
            CommandId.USE_LIGHT_THEME: self.main_window.theme_mode == "light",
            CommandId.USE_DARK_THEME: self.main_window.theme_mode == "dark",
        }
        for command_id, is_checked in checked_states.items():
            self.command_registry.get_action(command_id).setChecked(is_checked)

    def _create_layout(self) -> None:
        horizontal, vertical = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        upper_splitter = self._create_splitter(
            "list", horizontal, {self.run_list_pane: 255, self.run_pane: 650}
        )
        upper_splitter.setStretchFactor(0, 0)
        left_splitter = self._create_splitter(
            "drawer", vertical, {upper_splitter: 400, self.bottom_panel: 290}
        )
        root_splitter = self._create_splitter(
            "side", horizontal, {left_splitter: 905, self.side_panel: 375}
        )
        side_by_side_button = self.side_panel.diff_pane.header.side_by_side_button
        widen_last_pane_while_checked(root_splitter, side_by_side_button, min_width=720)
        for pane in (upper_splitter, self.side_panel):
            self.bottom_panel.maximized_changed.connect(pane.setHidden)
        for command_id, command in COMMANDS.items():  # these act on the panes that it hides
            if command.menu and command.requires is Requirement.RUN:
                action = self.command_registry.get_action(command_id)
                action.triggered.connect(self.bottom_panel.restore_size)
        connection_progress_bar = JobProgressBar(
            self.connection_controller.job_runner, "Connecting", self._show_connection_error
        )
        workspace_stack = self.overview_feature.stack
        workspace_stack.addWidget(root_splitter)
        layout = create_vbox(
            self.banners,
            connection_progress_bar,
            *self.report_controller.progress_bars,
            workspace_stack,
        )
        layout.setStretchFactor(workspace_stack, 1)
        self.setLayout(layout)

    def _create_splitter(
        self, name: str, orientation: Qt.Orientation, sizes: dict[QWidget, int]
    ) -> QSplitter:
        splitter = QSplitter()
        for index, (pane, size) in enumerate(sizes.items()):
            splitter.addWidget(pane)
            splitter.setStretchFactor(index, size // 100)
        splitter.setSizes(list(sizes.values()))
        splitter.restoreState(preferences.load_setting(f"splitters/{name}", QByteArray()))
        # A stored state includes these properties, so a damaged one must not determine them.
        splitter.setOrientation(orientation)
        splitter.setChildrenCollapsible(False)
        splitter.setHandleWidth(1)
        splitter.splitterMoved.connect(
            lambda: preferences.save_setting(f"splitters/{name}", splitter.saveState())
        )
        return splitter

    def _add_bars(self) -> None:
        get_action = self.command_registry.get_action
        recent_menu = QMenu("Open &recent", self)
        recent_menu.aboutToShow.connect(
            lambda: self.connection_controller.populate_recent_menu(recent_menu)
        )
        populate_menu_bar(self.main_window.menuBar(), self.command_registry, recent_menu)
        source_menu = create_source_menu(self, self.command_registry, recent_menu)
        get_action(CommandId.COMPARE_WITH_RUN).setIconText("Compare")
        self.tool_bar = MainToolBar(
            self.workspace,
            self.connection_controller,
            source_menu,
            self.command_registry,
            self.overview_feature.find_input,
        )
        self.status_bar = MainStatusBar(
            self.workspace, self.live_run_monitor, get_action(CommandId.TOGGLE_UTC)
        )
        self.main_window.addToolBar(self.tool_bar)
        self.main_window.setStatusBar(self.status_bar)

    def _show_node_menu(self, point: QPoint) -> None:
        create_node_menu(self, self.command_registry).popup(
            self.tree_pane.view.viewport().mapToGlobal(point)
        )

    def _set_following_enabled(self, is_enabled: bool) -> None:
        self.live_run_monitor.set_enabled(is_enabled)
        self.overview_feature.set_auto_refresh_enabled(is_enabled)

    def _handle_workspace_switch(self, is_overview: bool) -> None:
        command_id = CommandId.SHOW_OVERVIEW if is_overview else CommandId.SHOW_RUN
        self.command_registry.get_action(command_id).setChecked(True)
        self.tool_bar.run_buttons.setVisible(not is_overview)

    def _handle_session_change(self) -> None:
        if session := self.workspace.session:
            title = session.title.replace("[*]", "[*][*]")  # Qt drops a lone one
            self.main_window.setWindowTitle(f"{title} – Run Explorer")
            follow_action = self.command_registry.get_action(CommandId.FOLLOW_LIVE_RUNS)
            follow_action.setVisible(session.source.kind is not SourceKind.FILE)

    def _show_connection_error(self, error: ExplorerError) -> None:
        if not self.workspace.session:
            connect_action = ("Connect…", self.connection_controller.show_connection_dialog)
            self.run_pane.placeholder.show_message(
                "unplug", "Not connected", str(error), connect_action, "bad"
            )

    def _close_session(self) -> None:
        self.live_run_monitor.stop_polling()
        self.overview_feature.set_auto_refresh_enabled(False)
        self.run_list_pane.poller.stop_polling()
        if session := self.workspace.session:
            session.close()
