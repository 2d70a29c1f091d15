"""Formats the notices of a newly opened database."""

from explorer.common.text import format_single_line
from explorer.domain.connection_notices import ConnectionNotice, ConnectionNoticeKind
from explorer.domain.schema import TABLES
from explorer.domain.source import DEFAULT_SCHEMA
from explorer.presentation.masking import format_masked_count


def format_connection_notice(notice: ConnectionNotice) -> str:
    name, name_list = notice.object_name, ", ".join(notice.names)
    match notice.kind:
        case ConnectionNoticeKind.TABLE_ABSENT:
            return f"There is no {name} table, so {TABLES[name].notice}."
        case ConnectionNoticeKind.TABLE_DENIED:
            return f"This login may not read {name}, so {TABLES[name].notice}."
        case ConnectionNoticeKind.COLUMNS_DENIED:
            login = "The login that saved this file could" if notice.is_saved else "This login may"
            return (
                f"{login} not read {name_list} of {name}. They look empty here, whatever they hold."
            )
        case ConnectionNoticeKind.ROWS_FILTERED:
            return f"Row-level security may hide some {name} rows from this login."
        case ConnectionNoticeKind.SCHEMA_REPLACED:
            return f'Schema "{name}" has no MJ tables, so "{DEFAULT_SCHEMA}" is used.'
        case ConnectionNoticeKind.MASKED:
            return f"This run file is masked: {format_masked_count(notice.count)}"
        case ConnectionNoticeKind.OPTIONS_IGNORED:
            return (
                "Ignored URL parameters that the database driver does not support: "
                f"{format_single_line(name_list)}."
            )
