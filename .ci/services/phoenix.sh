#!/bin/sh
# Installs Arize Phoenix, the real OTLP backend of tests/traces/test_phoenix.py.
set -eu

mkdir -p "${SERVICES_DIR:-.services}/bin"
services=$(cd "${SERVICES_DIR:-.services}" && pwd)
[ -x "$services/bin/phoenix" ] && exit 0

python3 -m venv --clear "$services/phoenix"
# Phoenix fails at import with OpenTelemetry SDK 1.46, hence the pins.
"$services/phoenix/bin/pip" install --quiet --no-compile arize-phoenix==20.26.1 \
    opentelemetry-sdk==1.45.0 opentelemetry-exporter-otlp==1.45.0 opentelemetry-instrumentation==0.66b0
ln -sf ../phoenix/bin/phoenix "$services/bin/phoenix"
