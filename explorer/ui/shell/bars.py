"""The toolbar, the connection banners and the status bar."""

from datetime import UTC, datetime

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLabel, QMenu, QStatusBar, QToolBar, QToolButton, QWidget

from explorer.common.errors import ExplorerError
from explorer.common.text import format_single_line
from explorer.domain.source import SourceKind
from explorer.presentation import formatting
from explorer.ui import preferences, theme
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import CommandRegistry
from explorer.ui.polling import ConnectionMonitor, LiveRunMonitor
from explorer.ui.shell.connection_controller import ConnectionController
from explorer.ui.widgets.controls import (
    create_hbox,
    create_push_button,
    create_tool_button,
    create_vbox,
)
from explorer.ui.widgets.labels import ElidedLabel, PlainTextLabel, format_menu_text
from explorer.ui.widgets.status_widgets import Notice
from explorer.ui.workspace import Workspace


class MainToolBar(QToolBar):
    def __init__(
        self,
        workspace: Workspace,
        connection_controller: ConnectionController,
        source_menu: QMenu,
        registry: CommandRegistry,
        find_input: QWidget,
    ) -> None:
        super().__init__("Toolbar", movable=False)
        self._workspace = workspace
        self.toggleViewAction().setVisible(False)
        self.source_button = create_tool_button(
            "database", "Choose the database", text="Not connected"
        )
        self.source_button.setMenu(source_menu)
        self.source_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.note_label = ElidedLabel(role="muted")
        self.connect_button = create_push_button(
            "Connect to your database…", connection_controller.show_connection_dialog
        )

        def create_button_group(*command_ids: CommandId, has_text: bool = True) -> QWidget:
            group, actions = QWidget(), map(registry.get_action, command_ids)
            buttons = [_create_action_button(action, has_text) for action in actions]
            group.setLayout(create_hbox(*buttons, spacing=2))
            return group

        self.run_buttons = create_button_group(
            CommandId.SEARCH_RUN, CommandId.COMPARE_WITH_RUN, CommandId.FOLLOW_LIVE_RUNS
        )
        content = QWidget()
        content.setLayout(
            create_hbox(
                create_button_group(CommandId.GO_BACK, CommandId.GO_FORWARD, has_text=False),
                self.source_button,
                create_button_group(CommandId.SHOW_OVERVIEW, CommandId.SHOW_RUN),
                self.note_label,
                self.connect_button,
                None,
                find_input,
                self.run_buttons,
                create_button_group(CommandId.REFRESH),
                create_button_group(CommandId.SHOW_PALETTE, has_text=False),
            )
        )
        self.addWidget(content)
        workspace.database_changed.connect(self._update_source)

    def _update_source(self) -> None:
        session = self._workspace.session
        if not session:
            return
        is_file = session.source.kind is SourceKind.FILE
        self.source_button.setText(f"{format_menu_text(session.title, 44)}  ▾")
        theme.set_icon(self.source_button, "file-text" if is_file else "database")
        note = "Run file" if is_file else "Read-only"
        if session.is_demo:
            note = "This is the demo: every run in it is made up."
        elif session.is_structure_only:
            note = "Structure only: payloads, messages and errors were left out of this file."
        elif session.masked_count:
            note = "Masked run file"
        self.note_label.setText(note)
        self.connect_button.setVisible(session.is_demo)


def _create_action_button(action: QAction, has_text: bool) -> QToolButton:
    button = create_tool_button("info", action.text(), text=action.text() if has_text else "")
    button.setProperty("tinted", None)
    button.setDefaultAction(action)
    button.setAccessibleName(action.iconText())
    action.visibleChanged.connect(lambda: button.setVisible(action.isVisible()))
    return button


class ConnectionBanners(QWidget):
    """Displays a connection outage, and the data that this login cannot read."""

    def __init__(self, workspace: Workspace, connection_monitor: ConnectionMonitor) -> None:
        super().__init__()
        self._workspace, self._connection_monitor = workspace, connection_monitor
        self.offline_notice, self.limitations_notice = Notice(), Notice()
        self.setLayout(create_vbox(self.offline_notice, self.limitations_notice))
        connection_monitor.connection_lost.connect(self._show_offline_notice)
        connection_monitor.outage_ended.connect(self.offline_notice.hide)
        workspace.database_changed.connect(self._show_limitations)

    def _show_offline_notice(self, error: ExplorerError) -> None:
        title = "The server is not responding. The displayed data may be out of date. Reconnecting…"
        retry_action = ("Try now", self._connection_monitor.probe_connection)
        self.offline_notice.show_message(
            "unplug", title, format_single_line(str(error)), retry_action, "warning"
        )

    def _show_limitations(self) -> None:
        session = self._workspace.session
        self.limitations_notice.hide()
        if session and session.notices:
            dismiss_action = ("Dismiss", self.limitations_notice.hide)
            self.limitations_notice.show_message(
                "info", "", "\n".join(session.notices), dismiss_action, "warning"
            )


class MainStatusBar(QStatusBar):
    def __init__(
        self, workspace: Workspace, live_run_monitor: LiveRunMonitor, utc_action: QAction
    ) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace, self._live_run_monitor = workspace, live_run_monitor
        self._live_icon, self.live_label = QLabel(), PlainTextLabel("Following live", "good")
        theme.set_icon(self._live_icon, "radio", "good")
        self.time_zone_button = create_tool_button(
            "clock", "Switch between local time and UTC", utc_action.trigger, text=" "
        )
        self.suspended_label = PlainTextLabel("Updates paused until you use this window", "warning")
        self.suspended_label.hide()
        for widget in (
            self.suspended_label,
            self._live_icon,
            self.live_label,
            self.time_zone_button,
        ):
            self.addPermanentWidget(widget)
        workspace.status_message_posted.connect(self._show_status_message)
        preferences.signals.save_failed.connect(self._show_status_message)
        workspace.time_zone_changed.connect(self._update_time_zone_button)
        live_run_monitor.polling_state_changed.connect(self._update_live_indicator)
        workspace.polling_suspended.connect(self.suspended_label.setVisible)
        workspace.polling_suspended.connect(self._update_live_indicator)
        self._update_time_zone_button()
        self._update_live_indicator()

    def _show_status_message(self, text: str) -> None:
        self.showMessage(format_single_line(text), 8000)

    def _update_time_zone_button(self) -> None:
        now = formatting.convert_to_time_zone(datetime.now(UTC), utc=self._workspace.utc)
        self.time_zone_button.setText(
            "Times in UTC" if self._workspace.utc else f"Local time ({now.tzname()})"
        )

    def _update_live_indicator(self) -> None:
        for widget in (self._live_icon, self.live_label):
            widget.setVisible(self._live_run_monitor.poller.is_active)
