#!/bin/sh
# A real S3 server, for the fleet tests.
set -eu
mkdir -p "${SERVICES_DIR:-.services}/bin"
services=$(cd "${SERVICES_DIR:-.services}" && pwd)
if [ ! -x "$services/minio/bin/minio" ]; then
    micromamba create --yes --quiet --prefix "$services/minio" --override-channels \
        --channel conda-forge minio-server
fi
ln -sf "$services/minio/bin/minio" "$services/bin/minio"
