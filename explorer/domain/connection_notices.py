"""Limitations that are detected when a database is opened, and that do not prevent its use."""

from dataclasses import dataclass
from enum import Enum, auto


class ConnectionNoticeKind(Enum):
    TABLE_ABSENT = auto()
    TABLE_DENIED = auto()
    COLUMNS_DENIED = auto()
    ROWS_FILTERED = auto()  # by row-level security
    SCHEMA_REPLACED = auto()  # by the default schema
    OPTIONS_IGNORED = auto()
    MASKED = auto()  # a run file


@dataclass(frozen=True)
class ConnectionNotice:
    kind: ConnectionNoticeKind
    object_name: str = ""  # the table, or the requested schema
    names: tuple[str, ...] = ()  # the denied columns, or the ignored URL parameters
    count: int = 0  # of masked values
    is_saved: bool = False  # the notice concerns the login that saved a run file
