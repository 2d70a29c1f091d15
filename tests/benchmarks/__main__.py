"""The benchmark: `python -m tests.benchmarks [GROUP...]`. Each result is a ratio to a baseline
measured in the same run. Requires a display, or `xvfb-run`.
"""

import compileall
import os
import platform
import subprocess
import sys
import tempfile
from importlib import import_module

import explorer
from tests.support.postgres import TemporaryPostgresServer

MODULE_BY_GROUP = {
    "diff": "diffs",
    "export": "exports",
    "tree": "trees",
    "list": "run_list",
    "start": "startup",
    "window": "responsiveness",
    "memory": "memory",
    "trace": "tracing",
    "compare": "comparison",
    "charts": "charts",
    "overview": "overview",
    "overview-window": "overview_window",
    "find": "find",
    "mcp": "mcp_tools",
    "mask": "masking",
    "transcript": "transcripts",
}


def main(groups):
    if unknown_groups := set(groups) - MODULE_BY_GROUP.keys():
        sys.exit(
            f"Unknown group: {', '.join(unknown_groups)}. Choose from {', '.join(MODULE_BY_GROUP)}."
        )
    if len(groups) != 1:
        print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
        # One process per group, so that no group inherits another's memory or warm caches.
        command = [sys.executable, "-m", "tests.benchmarks"]
        return max(subprocess.call([*command, group]) for group in groups or MODULE_BY_GROUP)
    print(f"\n{groups[0]}", flush=True)
    compileall.compile_dir(explorer.__path__[0], quiet=1)  # as installation does
    settings = {"shared_buffers": "512MB", "autovacuum": "off", "max_wal_size": "4GB"}
    with (
        tempfile.TemporaryDirectory() as home_directory,
        TemporaryPostgresServer(settings) as server,
    ):
        os.environ.update(
            XDG_CONFIG_HOME=f"{home_directory}/config", XDG_CACHE_HOME=f"{home_directory}/cache"
        )
        import_module(f"tests.benchmarks.{MODULE_BY_GROUP[groups[0]]}").run_benchmarks(server)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
