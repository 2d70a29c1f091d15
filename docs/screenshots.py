"""Takes the manual's screenshots from the demo. Without a display, run it under `xvfb-run -a`."""

import os
import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from explorer.ui import app, jobs
from explorer.ui.commands.ids import CommandId

IMAGE_DIRECTORY = Path(__file__).parent / "images"


def wait_for_jobs():
    while True:
        event_loop = QEventLoop()
        QTimer.singleShot(600, event_loop.quit)
        event_loop.exec()
        if not jobs.list_busy_runners():
            return


def main():
    window = app.create_main_window()
    window.showNormal()
    window.resize(1500, 900)
    window.set_theme("light")
    wait_for_jobs()
    workbench = window.centralWidget()
    workspace = workbench.workspace

    def select_node(run_name, node_title, index=0):
        workbench.bottom_panel.close_all_tabs()
        roots = (entry.node for entry in workbench.run_list_pane.model.entries)
        workspace.open_run(next(root.id for root in roots if root.name == run_name))
        wait_for_jobs()
        nodes = [node for node in workspace.tree.nodes if node.title == node_title]
        workspace.select_node(nodes[index])
        wait_for_jobs()

    def save_screenshot(name):
        wait_for_jobs()
        window.grab().save(str(IMAGE_DIRECTORY / f"{name}.png"))

    select_node("Renewal outreach", "2: Web Search")
    save_screenshot("window")

    select_node("Renewal outreach", "1: Score Lapse Risk")
    workbench.side_panel.open_log()
    save_screenshot("log")

    window.set_theme("dark")
    select_node("Dues invoice", "Tidy the address")
    workbench.tracing_feature.open_history_tab("/member/hardshipWaiver")
    save_screenshot("history")

    window.set_theme("light")
    select_node("Dues invoice", "Waive the dues")
    workbench.command_registry.get_action(CommandId.SHOW_GRAPH).trigger()
    workbench.command_registry.get_action(CommandId.SHOW_DETAILS).trigger()
    save_screenshot("graph")

    window.set_theme("dark")
    select_node("Training day", "Execute Agent Prompt", index=1)
    workbench.command_registry.get_action(CommandId.SHOW_TRANSCRIPT).trigger()
    workbench.command_registry.get_action(CommandId.SHOW_PROMPT_DIFF).trigger()
    save_screenshot("transcript")

    window.set_theme("light")
    workbench.overview_feature.set_visible(True)
    workbench.overview_feature.pane.context.update_state(tab="failures")
    save_screenshot("overview")
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home_directory:
        os.environ.update(XDG_CONFIG_HOME=home_directory, XDG_CACHE_HOME=home_directory)
        application = QApplication([])
        main()
