#!/usr/bin/env bash
# Usage: run.sh BUILD_FOLDER WORK_FOLDER MINUTES [TARGET...]
# Fuzzes each target from BUILD_FOLDER/seeds, up to its first finding; with 0 minutes it only replays those. The
# inputs that reach new code stay in WORK_FOLDER/corpus for the next time, and findings in WORK_FOLDER/findings.
set -euo pipefail

build=${1:?which build folder}
work=${2:?which work folder}
minutes=${3:?how many minutes}
shift 3
(($# > 0)) || set -- onnx mxnet profile rewrite run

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
  fuzzer=("$build/tests/fuzz/fuzz_$target" -entropic=0 -max_len=8192 -timeout=25 -rss_limit_mb=2048
    -artifact_prefix="$findings/")

  echo "== $target"
  if ((minutes == 0)); then
    "${fuzzer[@]}" -runs=0 "$build/seeds/$target" || status=1
  else
    "${fuzzer[@]}" -print_funcs=0 -max_total_time=$((minutes * 60)) "$corpus" "$build/seeds/$target" || status=1
  fi
done
exit $status
