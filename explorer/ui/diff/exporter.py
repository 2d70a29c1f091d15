"""Exports a diff, or saves a raw value, off the GUI thread."""

from pathlib import Path

from explorer.common.errors import ExplorerError
from explorer.payloads.outline.hosting import is_large
from explorer.payloads.sides import PayloadPair, PayloadSide
from explorer.presentation.exports import EXPORT_FORMATS, get_format_for_path
from explorer.presentation.masking import Masker
from explorer.services.payloads import export_diff, save_raw_value
from explorer.ui.file_exporter import FileExporter


class DiffExporter(FileExporter):
    def export_diff(self, pair: PayloadPair) -> None:
        def write_file(path: Path, format_title: str, masker: Masker) -> int:
            format_name = _select_format(path, format_title)
            return export_diff(pair, format_name, path, masker=masker, use_worker=is_large(pair))

        extensions = {item.title: item.extension for item in EXPORT_FORMATS.values()}
        name = f"{pair.node_name[:60]} {pair.node_id[:8]} diff"
        self.prompt_for_export("Export the diff", name, extensions, write_file)

    def save_raw_value(self, pair: PayloadPair, side: PayloadSide) -> None:
        def write_file(path: Path, _: str, masker: Masker) -> int:
            save_raw_value(pair, side, path, masker)
            return masker.masked_count

        name, extensions = f"{pair.node_name} {side.label}", {"JSON": ".json", "Text": ".txt"}
        self.prompt_for_export("Save the raw value", name, extensions, write_file)


def _select_format(path: Path, filter_title: str) -> str:
    """Returns the format for `path`'s extension, or else for the dialog's `filter_title`."""
    filter_format = next(
        name
        for name, export_format in EXPORT_FORMATS.items()
        if export_format.title == filter_title
    )
    try:
        path_format = get_format_for_path(path)
    except ExplorerError:
        return filter_format
    # A JSON Patch may be saved as a .json file.
    return filter_format if (filter_format, path_format) == ("patch", "json") else path_format
