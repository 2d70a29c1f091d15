"""Adds the row titles, the Transcript, Context and Prompt tabs, and their commands."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import Handlers
from explorer.ui.comparison.feature import ComparisonFeature
from explorer.ui.run_pane import RunPane
from explorer.ui.side_panel import SidePanel
from explorer.ui.transcript.row_titles import RowTitleLoader
from explorer.ui.widgets.lazy_tab import LazyTab
from explorer.ui.workspace import Workspace

if TYPE_CHECKING:
    from explorer.ui.transcript.context_pane import ContextPane
    from explorer.ui.transcript.pane import TranscriptPane
    from explorer.ui.transcript.prompt_pane import PromptDiffPane


class TranscriptFeature(QObject):
    """Imports and creates each pane on first use, to keep start-up fast."""

    def __init__(
        self,
        workspace: Workspace,
        run_pane: RunPane,
        side_panel: SidePanel,
        comparison: ComparisonFeature,
    ) -> None:
        super().__init__(workspace)
        self._workspace, self._side_panel, self._comparison = workspace, side_panel, comparison
        self._view_tabs = run_pane.view_tabs
        self.row_title_loader = RowTitleLoader(workspace, run_pane.tree_pane)
        self.transcript_tab = LazyTab(self._create_transcript_pane)
        self.context_tab = LazyTab(self._create_context_pane)
        self.prompt_tab = LazyTab(self._create_prompt_pane)
        self._view_tabs.insertTab(1, self.transcript_tab, "Transcript")
        self._view_tabs.addTab(self.context_tab, "Context")
        side_panel.tabs.insertTab(1, self.prompt_tab, "Prompt")
        comparison.diff_presenter.prompt_tab = self.prompt_tab
        self.handlers: Handlers = {
            CommandId.SHOW_TRANSCRIPT: lambda: run_pane.focus_view(self.transcript_tab),
            CommandId.SHOW_CONTEXT: lambda: run_pane.focus_view(self.context_tab),
            CommandId.SHOW_PROMPT_DIFF: lambda: side_panel.tabs.setCurrentWidget(self.prompt_tab),
            CommandId.EXPORT_TRANSCRIPT: self._export_transcript,
        }

    def _create_transcript_pane(self) -> "TranscriptPane":
        from explorer.ui.transcript.pane import TranscriptPane

        return TranscriptPane(self._workspace)

    def _create_context_pane(self) -> "ContextPane":
        from explorer.ui.transcript.context_pane import ContextPane

        pane = ContextPane(self._workspace)
        pane.message_requested.connect(self._open_message)
        return pane

    def _create_prompt_pane(self) -> "PromptDiffPane":
        from explorer.ui.transcript.prompt_pane import PromptDiffPane

        return PromptDiffPane(self._workspace, self._comparison)

    def _export_transcript(self) -> None:
        self._view_tabs.setCurrentWidget(self.transcript_tab)
        self.transcript_tab.pane.export_transcript()

    def _open_message(self, node_id: str, message_index: int) -> None:
        self._side_panel.tabs.setCurrentWidget(self.prompt_tab)
        self.prompt_tab.pane.open_message(node_id, message_index)
