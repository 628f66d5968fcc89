#!/bin/sh
# Installs the tools that the benchmarks run beside into WORKSPACE/peers. Needs Linux x86-64 and npm.
set -eu
mkdir -p "${1:?usage: install_peers.sh WORKSPACE}/peers/bin"
cd "$1/peers"
[ -e bin/tokscale ] && exit 0

python3 -m venv python
python/bin/pip install --quiet 'agent-session-otel[otlp]==0.2.0'
npm install --silent --ignore-scripts --prefix node ccusage@20.0.24 @tokscale/cli-linux-x64-gnu@4.17.0
ln -sf "$PWD/python/bin/agent-session-otel" "$PWD/node/node_modules/.bin/ccusage" bin/
ln -sf "$PWD"/node/node_modules/@tokscale/*/bin/tokscale bin/
