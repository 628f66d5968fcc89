#!/bin/sh
# A real browser, for the report's tests.
set -eu
command -v chromium >/dev/null && exit 0
as_root=$([ "$(id -u)" = 0 ] || echo sudo)
$as_root apt-get update -qq
$as_root apt-get install -y -qq chromium
