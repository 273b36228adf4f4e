#!/bin/sh
# Stores tonight's traces, which lie in RUNS/TEST/RUN.etl, and writes a dashboard's files to $OUT.
# With BASE_BUILD it judges CPU time and elapsed time. It exits with 3 on a regression or a broken run,
# and with 4 if there are too few runs to tell.
# A trace that cannot be read does not stop the rest, and makes the status 1 if all else passes.
# Set _NT_SYMBOL_PATH, so that a regression comes with its function's name.
set -eu
if [ $# -lt 3 ]; then
  echo "usage: nightly.sh LAKE RUNS BUILD [BASE_BUILD]" >&2
  exit 2
fi
lake=$1 runs=$2 build=$3 base=${4:-} out=${OUT:-nightly} status=0
mkdir -p "$out"

xparq ingest "$runs" --lake "$lake" --tag "build=$build" --tag-pattern '{test}/{run}.etl' || status=$?
xparq report metrics "$lake" -o "$out/metrics.csv"
xparq html "$lake" --across build --within test -o "$out/trends.html"

if [ -n "$base" ]; then
  set -- --base "build=$base" --new "build=$build" --within test --metric cpu,elapsed --fail-over 5
  xparq html "$lake" "$@" -o "$out/compare.html"
  xparq compare "$lake" "$@" -o "$out/compare.md"
fi
exit $status
