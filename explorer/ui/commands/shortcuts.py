"""Resolves shortcuts for the current platform, and formats them as its native text."""

import sys

from PySide6.QtGui import QKeySequence

from explorer.ui.commands.definitions import COMMANDS
from explorer.ui.commands.ids import CommandId


def get_shortcut(command_id: CommandId, platform: str = sys.platform) -> str:
    """Returns the shortcut of `command_id` on `platform` in portable format, or ""."""
    command = COMMANDS[command_id]
    return (platform == "darwin" and command.macos_shortcut) or command.shortcut


def format_keys(portable_text: str) -> str:
    """Converts `portable_text` to native text: "Ctrl+Shift+F" is "⇧⌘F" on macOS."""
    native_text = QKeySequence(portable_text).toString(QKeySequence.SequenceFormat.NativeText)
    return native_text.replace("Return", "Enter")  # its label on a PC keyboard; macOS has a symbol


def format_modifier(modifier: str) -> str:
    """Returns the native name of `modifier`, which Qt formats only together with a key."""
    return format_keys(f"{modifier}+A").removesuffix("A").removesuffix("+")


def format_shortcut(command_id: CommandId) -> str:
    """Returns the shortcut of `command_id` as native text, or ""."""
    return format_keys(get_shortcut(command_id))


def format_command_tooltip(command_id: CommandId) -> str:
    """Returns the name of `command_id`, followed by its shortcut if it has one."""
    name, shortcut = COMMANDS[command_id].name, format_shortcut(command_id)
    return f"{name} ({shortcut})" if shortcut else name
