#!/bin/sh
# Usage: nightly.sh LAKE RUNS BUILD [BASE_BUILD]
#
# Stores tonight's traces, which lie in RUNS/TEST/RUN.etl, and writes a dashboard's files to $OUT.
# With BASE_BUILD it exits with 3 on a regression, and with 4 if there are too few runs to tell.
set -eu
lake=$1 runs=$2 build=$3 base=${4:-} out=${OUT:-nightly}
mkdir -p "$out"

xparq ingest "$runs" --lake "$lake" --tag "build=$build" --tag-pattern '{test}/{run}.etl'
xparq report metrics "$lake" -o "$out/metrics.csv"
xparq html "$lake" --across build -o "$out/trends.html"

if [ -n "$base" ]; then
  set -- --base "build=$base" --new "build=$build" --within test --fail-over 5
  xparq html "$lake" "$@" -o "$out/compare.html"
  xparq compare "$lake" "$@" -o "$out/compare.md"
fi
