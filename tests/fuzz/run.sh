#!/usr/bin/env bash
# Usage: run.sh BUILD_FOLDER WORK_FOLDER MINUTES [TARGET...]
# Fuzzes each target from BUILD_FOLDER/seeds; with 0 minutes it only replays those. The inputs that reach new
# code stay in WORK_FOLDER/corpus for the next time, and those that show a fault in WORK_FOLDER/findings.
set -euo pipefail

build=${1:?which build folder}
work=${2:?which work folder}
minutes=${3:?how many minutes}
shift 3
(($# > 0)) || set -- onnx mxnet rewrite run

export ASAN_OPTIONS=handle_abort=1:malloc_context_size=8:quarantine_size_mb=64
export UBSAN_OPTIONS=print_stacktrace=1
# A process that crashes leaves its scratch folder behind.
TMPDIR=$(mktemp --directory)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

status=0
for target in "$@"; do
  corpus=$work/corpus/$target
  findings=$work/findings/$target
  mkdir -p "$corpus" "$findings"
  # With this many edges, the entropic schedule would take three quarters of the time.
  fuzzer=("$build/tests/fuzz/fuzz_$target" -entropic=0 -max_len=16384 -timeout=25 -rss_limit_mb=2048
    -artifact_prefix="$findings/")
  touch "$TMPDIR/start"

  echo "== $target"
  if ((minutes == 0)); then
    "${fuzzer[@]}" -runs=0 "$build/seeds/$target" || status=1
  else
    # Naming each newly reached function takes long. A finding gets its names when it is replayed.
    ASAN_OPTIONS=$ASAN_OPTIONS:symbolize=0 UBSAN_OPTIONS=symbolize=0 \
      "${fuzzer[@]}" -fork=1 -keep_seed=1 -ignore_crashes=1 -ignore_timeouts=1 -ignore_ooms=1 \
      -max_total_time=$((minutes * 60)) "$corpus" "$build/seeds/$target" || status=1
  fi
  if find "$findings" -type f -newer "$TMPDIR/start" ! -name 'slow-unit-*' | grep .; then status=1; fi
done
exit $status
