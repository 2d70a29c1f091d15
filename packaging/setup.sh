#!/bin/sh
# Prepares this checkout: `setup.sh app` to run the program, `setup.sh tests` to test it as well.
# It installs only what is missing, and prints to standard error alone.
set -eu
cd "$(dirname "$0")/.."
purpose=${1:?Specify what to set up: app or tests}
python=${PYTHON:-python3}
exec >&2

list_required_packages() {
    awk '!/^#/ { print $3 }' resources/linux-libraries.txt
    echo fonts-inter fonts-jetbrains-mono
    echo libltdl7 libgssapi-krb5-2 # for the SQL Server driver
    if [ ! -x .venv/bin/pip ] && ! "$python" -c 'import ensurepip' 2>/dev/null; then
        echo python3-venv
    fi
    if [ "$purpose" = tests ]; then
        echo xvfb xauth xdotool
        command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ||
            echo postgresql
        command -v pgbouncer >/dev/null || echo pgbouncer
    fi
}

list_missing_packages() {
    # A renamed package provides its old name, so those names count as installed.
    dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
        awk -F '[ ,]+' -v required="$(list_required_packages | xargs)" '
            $1 == "installed" { for (i = 2; i <= NF; i++) installed[$i] }
            END { n = split(required, names, " ")
                  for (i = 1; i <= n; i++) if (!(names[i] in installed)) printf "%s ", names[i] }'
}

install_packages() {
    missing=$(list_missing_packages)
    [ -n "$missing" ] || return 0
    echo "Installing system packages: $missing"
    sudo=sudo
    [ "$(id -u)" != 0 ] || sudo=
    # One unreachable source fails the update, though the others may have all that we need.
    $sudo apt-get update -qq || true
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends $missing >/dev/null ||
        echo "Continuing without them. As root, run: apt-get install $missing"
}

install_environment() {
    fingerprint="$PWD $(cat pyproject.toml requirements.lock | cksum)"
    if .venv/bin/python -c '' 2>/dev/null; then
        for installed_purpose in "$purpose" tests; do
            [ "$(cat ".venv/ready-for-$installed_purpose" 2>/dev/null)" != "$fingerprint" ] || return 0
        done
        .venv/bin/python -c 'import pip' 2>/dev/null || .venv/bin/python -m ensurepip --default-pip
    else
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
            echo "Run Explorer needs Python 3.11 or later. Name one with PYTHON=/path/to/python."
            exit 1
        }
        "$python" -m venv --clear .venv
    fi
    echo "Installing Python packages into .venv"
    lock=--constraint
    [ "$purpose" = app ] || lock=--requirement
    .venv/bin/python -m pip install --quiet --disable-pip-version-check \
        "$lock" requirements.lock --editable .
    # pip compiles no editable package, and Python may be set not to cache bytecode.
    .venv/bin/python -m compileall -q explorer
    echo "$fingerprint" >".venv/ready-for-$purpose"
}

if command -v apt-get >/dev/null; then install_packages; fi
install_environment
