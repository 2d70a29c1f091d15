"""The tree view of a diff, which loads rows from the outline as they are expanded."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QTreeView

from explorer.common.errors import ExplorerError
from explorer.payloads.outline.hosting import HostedOutline
from explorer.payloads.outline.outline import Outline
from explorer.payloads.outline.rows import OutlineRow, RowAddress, RowStyle
from explorer.ui.diff.delegate import DiffRowDelegate
from explorer.ui.diff.model import DiffItem, DiffModel
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.item_views import ModelIndex

T = TypeVar("T")


class DiffTreeView(QTreeView):
    current_item_changed = Signal()
    request_failed = Signal(object)  # an ExplorerError

    def __init__(self) -> None:
        super().__init__(uniformRowHeights=True, headerHidden=True, indentation=0)
        self.setAccessibleName("Changes")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.diff_model = DiffModel(self)
        self.row_delegate = DiffRowDelegate(self)
        self.setModel(self.diff_model)
        self.setItemDelegate(self.row_delegate)
        self.job_runner = JobRunner(self)
        self._outline: HostedOutline | None = None
        # Requests are serialized: cancelling one would kill the process that hosts the outline.
        self._pending_requests: deque[Callable[[], object]] = deque()
        self.expanded.connect(self._request_children)

    @property
    def current_item(self) -> DiffItem | None:
        index = self.currentIndex()
        return self.diff_model.get_item(index) if index.isValid() else None

    def show_rows(self, outline: HostedOutline | None, rows: list[OutlineRow]) -> None:
        self.detach_outline()
        self._outline = outline
        self.diff_model.reset_rows(rows)
        self._expand_loaded_items(self.diff_model.get_children(None))
        self.current_item_changed.emit()

    def detach_outline(self) -> None:
        """Cancels pending requests and accepts no new ones. The rows stay visible."""
        self._outline = None
        self.cancel_requests()

    def cancel_requests(self) -> None:
        self._pending_requests.clear()
        self.job_runner.cancel_job()

    def enqueue_request(
        self, method: Callable[..., T], args: tuple[Any, ...], on_result: Callable[[T], object]
    ) -> None:
        """Queues a call of the `Outline` method `method` with `args`, off the GUI thread."""
        self._schedule_request(partial(self._run_request, method, args, on_result))

    def select_adjacent_change(self, direction: int) -> None:
        def request_adjacent_change() -> None:
            address = self.current_item.address if self.current_item else ()
            self._run_request(
                Outline.find_adjacent_change, (address, direction), self.select_address
            )

        self._schedule_request(request_adjacent_change)

    def select_address(self, address: RowAddress | None) -> None:
        """Selects the row at `address`, first loading and expanding its ancestors."""
        if not address:
            return
        item = self.diff_model.find_nearest_item(address)
        if item.address == address:
            index = self.diff_model.get_item_index(item)
            self.scrollTo(index, QTreeView.ScrollHint.EnsureVisible)
            self.setCurrentIndex(index)
            return

        def continue_selection(rows: list[OutlineRow]) -> None:
            self._insert_children(item, rows)
            self.select_address(address)

        self._schedule_request(
            partial(self._run_request, Outline.get_rows, (item.address,), continue_selection),
            at_front=True,
        )

    def set_display_mode(self, *, side_by_side: bool) -> None:
        self.row_delegate.is_side_by_side = side_by_side
        self.viewport().update()

    def currentChanged(self, current: ModelIndex, previous: ModelIndex) -> None:
        super().currentChanged(current, previous)
        self.current_item_changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Keeps the current row visible when the inspector opens below the view."""
        was_in_view = 0 <= self.visualRect(self.currentIndex()).top() < event.oldSize().height()
        super().resizeEvent(event)
        if was_in_view and self.current_item:
            self.scrollTo(self.currentIndex())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        index = self.indexAt(event.position().toPoint())
        if event.button() == Qt.MouseButton.LeftButton and self._is_toggle_click(index, event):
            self.setExpanded(index, not self.isExpanded(index))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._is_toggle_click(self.indexAt(event.position().toPoint()), event):
            super().mouseDoubleClickEvent(event)

    def _is_toggle_click(self, index: QModelIndex, click: QMouseEvent) -> bool:
        if not index.isValid():
            return False
        item, x = self.diff_model.get_item(index), int(click.position().x())
        is_on_arrow = self.row_delegate.is_over_expand_arrow(item, self.viewport().width(), x)
        return item.row.is_expandable and (is_on_arrow or item.row.style is RowStyle.GROUP)

    def _request_children(self, index: QModelIndex) -> None:
        item = self.diff_model.get_item(index)
        if item.row.is_expandable and not item.children:
            self.enqueue_request(
                Outline.get_rows, (item.address,), partial(self._insert_children, item)
            )

    def _insert_children(self, item: DiffItem, rows: list[OutlineRow]) -> None:
        if not item.children:
            self.diff_model.insert_children(item, rows)
            self._expand_loaded_items(item.children)

    def _expand_loaded_items(self, items: list[DiffItem]) -> None:
        self.scheduleDelayedItemsLayout()  # one layout for all of `items`
        for item in items:
            if item.children:
                self.expand(self.diff_model.get_item_index(item))
                self._expand_loaded_items(item.children)

    def _schedule_request(
        self, start_request: Callable[[], object], *, at_front: bool = False
    ) -> None:
        if self._outline:
            self._pending_requests.insert(
                0 if at_front else len(self._pending_requests), start_request
            )
            self._start_next_request()

    def _start_next_request(self) -> None:
        if self._pending_requests and not self.job_runner.is_busy:
            self._pending_requests.popleft()()

    def _run_request(
        self, method: Callable[..., T], args: tuple[Any, ...], on_result: Callable[[T], object]
    ) -> None:
        def handle_result(result: T) -> None:
            on_result(result)
            self._start_next_request()

        assert self._outline
        self.job_runner.run_job(
            partial(self._outline.call_method, method, *args),
            handle_result,
            self._handle_request_error,
        )

    def _handle_request_error(self, error: ExplorerError) -> None:
        self._pending_requests.clear()
        self.request_failed.emit(error)
