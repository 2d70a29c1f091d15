"""A find bar for any `VirtualTable`. It is a child of the table, in the table's top padding."""

import time
from functools import partial

from PySide6.QtCore import QEvent, QObject, QTimer

from explorer.common.text_search import TextFinder
from explorer.ui.widgets.controls import create_push_button
from explorer.ui.widgets.find_bar import FindBar
from explorer.ui.widgets.virtual_table import VirtualTable

_TIME_SLICE_SECONDS = 0.01  # cells can be read only on the GUI thread


class TableFindBar(FindBar):
    status_suffix = " in the loaded cells"

    def __init__(self, table: VirtualTable) -> None:
        super().__init__("Find in the loaded cells", table)
        self._table = table
        self._search_number = 0  # identifies the latest search; earlier ones stop
        if search_run := table.search_run:
            self.search_run_button = create_push_button(
                "Search the run", lambda: search_run(self.search_input.text())
            )
            self.add_control(self.search_run_button)
        self.setParent(table)
        self.setAutoFillBackground(True)
        self._update_geometry()
        table.installEventFilter(self)
        for signal in (table.model().modelReset, table.model().rowsInserted):
            signal.connect(self._discard_matches)
        self.search_text_changed.connect(self._stop_search)

    def start_search(self, text: str, select_first_match: bool) -> None:
        self._stop_search()
        table, search_number, finder = self._table, self._search_number, TextFinder(text)
        columns = [
            column for column in range(len(table.column_specs)) if not table.isColumnHidden(column)
        ]
        matching_rows: list[int] = []

        def scan_rows(start_row: int) -> None:
            if search_number != self._search_number:
                return
            deadline = time.monotonic() + _TIME_SLICE_SECONDS
            for row in range(start_row, table.model().rowCount()):
                if len(matching_rows) > self.max_match_count:
                    break
                if row > start_row and time.monotonic() > deadline:
                    QTimer.singleShot(0, self, partial(scan_rows, row))
                    return
                cell_texts = (table.get_cell_text(row, column) for column in columns)
                if any(map(finder.is_found_in, cell_texts)):
                    matching_rows.append(row)
            self.show_matches(text, select_first_match, matching_rows)

        self.status_label.setText("Searching…")
        scan_rows(0)

    def select_match(self, match: int) -> None:
        self._table.setCurrentIndex(self._table.model().index(match, 0))

    def open_bar(self) -> None:
        self._table.setStyleSheet(f"QTableView {{ padding-top: {self.height()}px }}")
        super().open_bar()

    def close_bar(self) -> None:
        super().close_bar()
        self._table.setStyleSheet("")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._update_geometry()
        return False

    def _update_geometry(self) -> None:
        self.setGeometry(0, 0, self._table.width(), self.sizeHint().height())

    def _stop_search(self) -> None:
        self._search_number += 1

    def _discard_matches(self) -> None:
        self._stop_search()
        self.clear_matches()
