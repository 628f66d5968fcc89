#!/bin/sh
# Installs Arize Phoenix, the real OTLP backend of tests/traces/test_phoenix.py.
set -eu

mkdir -p "${SERVICES_DIR:-.services}/bin"
services=$(cd "${SERVICES_DIR:-.services}" && pwd)
[ -x "$services/bin/phoenix" ] && exit 0

python3 -m venv "$services/phoenix"
# Phoenix fails at import with OpenTelemetry SDK 1.46, hence the pins.
"$services/phoenix/bin/pip" install --quiet --no-compile arize-phoenix==20.26.1 \
    opentelemetry-sdk==1.45.0 opentelemetry-exporter-otlp==1.45.0 opentelemetry-instrumentation==0.66b0

cat >"$services/phoenix/serve.py" <<'PYTHON'
"""Phoenix without its gRPC port, which listens on every address whatever PHOENIX_HOST says."""
from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main


async def stay_closed(server):
    pass


GrpcServer.__aenter__ = stay_closed
main()
PYTHON
printf '#!/bin/sh\nexec "%s/bin/python" "%s/serve.py" "$@"\n' "$services/phoenix" "$services/phoenix" \
    >"$services/bin/phoenix"
chmod +x "$services/bin/phoenix"
