#!/bin/sh
# PySpark and Java, for the fleet tests. They find the package by following bin/spark-submit.
set -eu
mkdir -p "${SERVICES_DIR:-.services}/bin"
services=$(cd "${SERVICES_DIR:-.services}" && pwd)
if [ ! -e "$services/spark/installed" ]; then
    python3 -m pip install --quiet --upgrade --target "$services/spark" "pyspark>=4,<5"
    touch "$services/spark/installed"
fi
ln -sf "$services/spark/pyspark/bin/spark-submit" "$services/bin/spark-submit"
if ! command -v java >/dev/null; then
    micromamba create --yes --quiet --prefix "$services/java" --override-channels \
        --channel conda-forge openjdk=17
    ln -sf "$services/java/bin/java" "$services/bin/java"
fi
