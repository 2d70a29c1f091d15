#!/bin/sh
# Builds the frozen app in dist/run-explorer, and smoke-tests it.
set -eu
cd "$(dirname "$0")/.."
packaging/setup.sh tests
.venv/bin/python -m pip install --quiet --disable-pip-version-check pyinstaller
.venv/bin/python -m PyInstaller --noconfirm --log-level WARN packaging/run-explorer.spec
INSTALLED_EXPLORER=$PWD/dist/run-explorer/run-explorer ./test -q tests/test_installed.py
