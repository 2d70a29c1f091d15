"""PyInstaller's specification of the frozen app, on Linux, Windows and macOS."""

import re
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

SPEC_DIRECTORY = Path(SPECPATH)
NAME, TITLE, VERSION = "run-explorer", "Run Explorer", version("mj-run-explorer")
# Qt modules under the GPL only; QML, which brings them in; and support for embedded devices.
EXCLUDED_QT_FILES = re.compile(
    "virtualkeyboard|charts|datavisualization|graphs|lottie|waylandcompositor|qml|quick|eglfs", re.I
)
# What Python's own modules link to. Linux's other libraries must match the user's desktop.
PYTHON_LIBRARIES = ["libssl*", "libcrypto*", "libsqlite3*", "libffi*", "libbz2*", "liblzma*"]
BUNDLE_ID = "mj-run-explorer.app"
RUN_FILE_TYPE = "mj-run-explorer.run"
INFO_PLIST = {
    "CFBundleExecutable": TITLE,
    "LSBackgroundOnly": False,
    "LSMinimumSystemVersion": "15.0",  # that of the mssql-python wheel
    # Finder sends a file-open event only for a declared document type.
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeName": "MemberJunction run",
            "CFBundleTypeRole": "Viewer",
            "LSHandlerRank": "Owner",
            "LSItemContentTypes": [RUN_FILE_TYPE],
        }
    ],
    "UTExportedTypeDeclarations": [
        {
            "UTTypeIdentifier": RUN_FILE_TYPE,
            "UTTypeDescription": "MemberJunction run",
            "UTTypeConformsTo": ["public.data", "public.content"],
            "UTTypeTagSpecification": {
                "public.filename-extension": ["mjrun"],
                "public.mime-type": ["application/x-mjrun"],
            },
        }
    ],
}


def render_icon():
    suffix = {"win32": "ico", "darwin": "icns"}.get(sys.platform, "png")
    reader = QImageReader(str(SPEC_DIRECTORY.parent / "resources" / "app.svg"))
    reader.setScaledSize(QSize(256, 256))
    path = Path(workpath, f"app.{suffix}")
    if not reader.read().save(str(path)):
        raise SystemExit(f"Could not write {path}")
    return str(path)


def build_windows_version_info():
    from PyInstaller.utils.win32 import versioninfo as info

    version_numbers = (*map(int, VERSION.split(".")), 0)
    fields = {"ProductName": TITLE, "FileDescription": TITLE, "ProductVersion": VERSION}
    strings = info.StringTable("040904B0", [info.StringStruct(*field) for field in fields.items()])
    language = info.VarFileInfo([info.VarStruct("Translation", [0x0409, 1200])])
    return info.VSVersionInfo(
        info.FixedFileInfo(version_numbers, version_numbers),
        [info.StringFileInfo([strings]), language],
    )


python_licence = Path(
    sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"), "LICENSE.txt"
)
datas = [
    (SPEC_DIRECTORY.parent / "resources", "explorer/_resources"),
    (SPEC_DIRECTORY / "licences", "licences"),
    (python_licence, "licences/python"),
    *copy_metadata("mj-run-explorer", recursive=True),  # each package's licence and entry points
]
binaries = []
modules = collect_submodules("explorer") + collect_submodules("keyring.backends")
# DuckDB, and AnyIO under the MCP SDK, import these by name.
modules += ["duckdb._build_info", "anyio._backends._asyncio"]
# The SQL Server driver finds its libraries by path, which no analysis of imports can follow.
for driver in ("mssql_python", "mssql_python_odbc", "mssql_py_core"):
    datas += collect_data_files(driver)
    binaries += collect_dynamic_libs(driver, search_patterns=["*.so", "*.pyd", "*.dll", "*.dylib"])
    modules += collect_submodules(driver)

analysis = Analysis(
    [str(SPEC_DIRECTORY / "launch.py")],
    pathex=[str(SPEC_DIRECTORY.parent)],
    binaries=binaries,
    datas=datas,
    hiddenimports=modules,
    # readline is GPL. The others are development tools that optional imports would bring in.
    excludes=["readline", "tkinter", "mypy", "pytest", "hypothesis", "rich", "pygments"],
)
analysis.exclude_system_libraries(PYTHON_LIBRARIES)


def filter_qt_files(files):
    return [
        file
        for file in files
        if not ("PySide6" in file[0] + file[1] and EXCLUDED_QT_FILES.search(file[0]))
    ]


archive = PYZ(analysis.pure)
exe_options = {"exclude_binaries": True, "icon": render_icon()}
if sys.platform == "win32":
    exe_options["version"] = build_windows_version_info()
executables = [EXE(archive, analysis.scripts, name=NAME, console=True, **exe_options)]
if sys.platform != "linux":
    # A program there either has a console or has not, so the window gets a program of its own.
    executables.append(EXE(archive, analysis.scripts, name=TITLE, console=False, **exe_options))
collection = COLLECT(
    *executables, filter_qt_files(analysis.binaries), filter_qt_files(analysis.datas), name=NAME
)
if sys.platform == "darwin":
    BUNDLE(
        collection,
        name=f"{TITLE}.app",
        icon=render_icon(),
        version=VERSION,
        bundle_identifier=BUNDLE_ID,
        info_plist=INFO_PLIST,
    )
