"""A second process on the same index and settings, which runs text commands and saves bookmarks.

`SecondInstance` runs this file as a script. Each line of its standard output is a JSON event.
"""

import io
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from uuid import uuid4

from explorer import cli
from explorer.database.connect import postgresql
from explorer.domain.user_data import Bookmark
from explorer.services import user_data

OTHER_CONNECTION = "other"  # the window never lists its bookmarks, so it cannot remove them
_QUERIES = [
    ["stats", "--by", "model"],
    ["failures"],
    ["runs", "--sort", "cost"],
    ["compare-periods", "--since", "3d"],
    ["find", "member", "--limit", "3"],
]
_KILL_SIGNAL = getattr(signal, "SIGKILL", signal.SIGTERM)
_COMMANDS_PER_PROCESS = 12


class SecondInstance(threading.Thread):
    """Inside a `with` block, restarts the process each time that it kills itself during a sync."""

    def __init__(self, url, connection_key, seed):
        super().__init__(daemon=True)
        self._arguments, self._seed = [url, connection_key], seed
        self._process, self._is_stopped, self._lock = None, False, threading.Lock()
        self._events = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        with self._lock:
            self._is_stopped = True
            self._process.kill()
        self.join()

    def list_events(self, kind):
        return [value for event_kind, value in self._events if event_kind == kind]

    def run(self):
        for process_index in itertools.count():
            command = [sys.executable, __file__, *self._arguments, self._seed, process_index]
            with self._lock:
                if self._is_stopped:
                    return
                self._process = subprocess.Popen(
                    [*map(str, command)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
                )
            with self._process as process:
                for line in process.stdout:
                    self._events.append(json.loads(line))
                if process.wait() != -_KILL_SIGNAL and os.name == "posix":
                    self._events.append(("exception", f"exit status {process.returncode}"))
                    return


def _emit_event(kind, value):
    os.write(1, f"{json.dumps([kind, value])}\n".encode())


def _kill_process():
    os.kill(os.getpid(), _KILL_SIGNAL)


def _exit_with_parent():
    sys.stdin.read()
    _kill_process()


def _save_bookmarks(connection_key):
    for index in itertools.count():
        node_id = str(uuid4())
        user_data.save_bookmark(Bookmark(OTHER_CONNECTION, node_id, "Node", "Run"))
        _emit_event("bookmark", node_id)
        shared_id = f"00000000-0000-4000-8000-{index % 3:012}"
        shared_bookmark = Bookmark(connection_key, shared_id, f"Shared {index % 3}", node_id)
        user_data.save_bookmark(shared_bookmark)
        time.sleep(0.3)


def _run_command(arguments):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as stderr:
        status = cli.main(arguments)
    _emit_event(*("error", stderr.getvalue()) if status else ("command", arguments[0]))


def _kill_during_sync(url, file_count):
    """Kills the process once it has written `file_count` Parquet files, before their commit."""
    written_counts = itertools.count(1)

    def handle_audit_event(event, arguments):
        is_written = event == "os.chmod" and str(arguments[0]).endswith(".parquet")
        if is_written and next(written_counts) == file_count:
            _emit_event("kill", file_count)
            _kill_process()

    sys.addaudithook(handle_audit_event)
    while True:
        _run_command(["clear-index"])
        _run_command(["stats", "--db", url])
        time.sleep(0.5)


def main(url, connection_key, seed, process_index):
    def report_exception(_, error, __):
        _emit_event("exception", "".join(traceback.format_exception(error)))

    sys.excepthook = report_exception
    threading.excepthook = lambda arguments: report_exception(*arguments[:3])
    postgresql.APP_NAME = "Second instance"  # the window's connections are counted by name
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    threading.Thread(target=_save_bookmarks, args=[connection_key], daemon=True).start()
    rng = random.Random(f"{seed} {process_index}")
    for _ in range(2 if process_index == "0" else _COMMANDS_PER_PROCESS):
        is_clear = rng.random() < 0.15
        _run_command(["clear-index"] if is_clear else [*rng.choice(_QUERIES), "--db", url])
        time.sleep(2 * rng.random())
    _kill_during_sync(url, rng.randint(1, 6))


if __name__ == "__main__":
    main(*sys.argv[1:])
