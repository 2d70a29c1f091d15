"""The window's persistent settings, stored in `window.ini`."""

import shutil
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, QSettings, Signal

from explorer.common.files import get_settings_directory


class _Signals(QObject):
    save_failed = Signal(str)  # the error message


signals = _Signals()


def load_setting(key: str, default: Any) -> Any:
    """Returns the value of `key`, or `default` if it is absent or not of `default`'s type."""
    value = _open_settings().value(key)
    if isinstance(default, bool) and value in ("true", "false"):  # INI files store these as text
        return value == "true"
    return value if isinstance(value, type(default)) else default


def save_setting(key: str, value: object) -> None:
    """Stores `value` under `key`. Emits `signals.save_failed` if the file is not writable."""
    settings = _open_settings()
    settings.allKeys()  # parses the whole file, and sets the status
    if settings.status() is QSettings.Status.FormatError:  # writing drops the unparsed lines
        with suppress(OSError):
            shutil.copy(settings.fileName(), f"{settings.fileName()}.damaged")
    settings.setValue(key, value)
    settings.sync()
    if settings.status() is QSettings.Status.AccessError:
        signals.save_failed.emit(
            f"The setting was not saved: the disk is full or read-only at {settings.fileName()}."
        )


def _open_settings() -> QSettings:
    return QSettings(str(get_settings_directory() / "window.ini"), QSettings.Format.IniFormat)
