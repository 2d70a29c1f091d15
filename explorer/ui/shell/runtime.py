"""Configures imports, garbage collection and the allocator to keep the GUI thread responsive."""

import builtins
import ctypes
import gc
import sys
import threading

from PySide6.QtCore import QObject, QTimer

from explorer.ui.jobs import list_busy_runners

# glibc keeps the memory of freed payloads until `malloc_trim` is called, and even then keeps
# the end of every arena but the first.
_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_M_ARENA_MAX = -8
_START_UP_MS = 1_000


def configure_gui_runtime(owner: QObject) -> None:
    """Replaces automatic garbage collection with a GUI-thread timer that `owner` owns."""
    # PySide's import hook reads every module's source in search of `__feature__`, which is unused.
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
    # A collection on another thread could free Qt objects there, so a timer does them all here.
    gc.disable()
    QTimer.singleShot(_START_UP_MS, owner, _GarbageCollectionTimer(owner).finish_start_up)


class _GarbageCollectionTimer(QTimer):
    def __init__(self, owner: QObject) -> None:
        super().__init__(owner, interval=500)
        self._needs_heap_trim = False
        self.timeout.connect(self._collect_garbage)

    def finish_start_up(self) -> None:
        gc.freeze()  # modules and panes last as long as the window, so collections can skip them
        self.start()

    def _collect_garbage(self) -> None:
        """Collects young objects. Runs a full collection or trims the heap only when idle."""
        young_count, _, collections_since_full = gc.get_count()
        is_busy = bool(list_busy_runners())
        runs_full_collection = collections_since_full >= 20 and not is_busy
        self._needs_heap_trim |= is_busy or runs_full_collection or young_count >= 100
        if runs_full_collection or young_count >= 100:
            gc.collect(2 if runs_full_collection else 1)
        if _GLIBC and self._needs_heap_trim and not is_busy:
            self._needs_heap_trim = False
            threading.Thread(target=_GLIBC.malloc_trim, args=[0], daemon=True).start()
