"""The toolbar's Find box, which sets the text of the Overview's Find tab."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from explorer.ui.overview.state import FIND_TAB, OverviewStateStore
from explorer.ui.widgets.controls import create_hbox, create_search_input


class FindInput(QWidget):
    """Hidden until the Overview is shown."""

    def __init__(self, store: OverviewStateStore) -> None:
        super().__init__()
        self._store, self._applied_text = store, ""
        self.line_edit = create_search_input("Find across runs")
        self.line_edit.setToolTip("A user, an e-mail address, a reference or any stored text")
        self.setLayout(create_hbox(self.line_edit))
        self.setMinimumWidth(250)
        self.setMaximumWidth(340)
        self.setFocusProxy(self.line_edit)
        self.hide()
        self.line_edit.returnPressed.connect(self._submit_text)
        store.state_changed.connect(self._show_state)

    def _submit_text(self) -> None:
        text = self.line_edit.text().strip()
        self._store.set_state(replace(self._store.state, find_text=text, tab=FIND_TAB))

    def _show_state(self) -> None:
        """Keeps text that is being typed, unless the state's own text has changed."""
        if self._store.state.find_text != self._applied_text:
            self._applied_text = self._store.state.find_text
            self.line_edit.setText(self._applied_text)
