import gc

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction, QIcon

from explorer.ui import theme


def test_disabled_icon_is_translucent():
    def sum_alpha(mode):
        image = theme.get_icon("search").pixmap(16, 16, mode).toImage()
        return sum(image.pixelColor(x, y).alpha() for x in range(16) for y in range(16))

    assert 0 < sum_alpha(QIcon.Mode.Disabled) < sum_alpha(QIcon.Mode.Normal) / 2


def test_icon_renders_after_its_python_references_are_collected(qtbot):
    action = QAction()
    theme.set_icon(action, "search")
    theme.get_icon.cache_clear()
    gc.collect()
    icon = action.icon()
    icon.setIsMask(True)  # modifying a shared icon clones its engine
    gc.collect()
    pixmap = icon.pixmap(QSize(22, 16), 2.0)
    assert (pixmap.size(), pixmap.devicePixelRatio()) == (QSize(32, 32), 2.0)
