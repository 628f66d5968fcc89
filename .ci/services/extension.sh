#!/bin/sh
# The self-contained osquery extension, for tests/osquery. It is built anew each time.
set -eu
mkdir -p "${SERVICES_DIR:-.services}/bin"
python3 -c 'import PyInstaller' 2>/dev/null || python3 -m pip install --quiet --editable '.[extension]'
python3 packaging/build_extension.py --output "${SERVICES_DIR:-.services}/bin"
