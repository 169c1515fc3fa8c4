#!/usr/bin/env bash
# Usage: test_threads.sh [CMAKE_OPTION...]
# Runs the tests of the thread pool and of sessions on several threads under ThreadSanitizer, where it can start.
set -euo pipefail

build=build/threads
mkdir -p "$build"

# It needs a fixed layout of memory on newer kernels, which some containers do not let a process ask for.
launch=(setarch --addr-no-randomize)
"${launch[@]}" true || launch=(env)
echo 'int main() {}' | clang++ -x c++ -fsanitize=thread -o "$build/probe" -
if ! "${launch[@]}" "$build/probe"; then
  echo "ThreadSanitizer cannot start on this machine: the tests under it are SKIPPED." >&2
  exit 0
fi

cmake --preset threads "$@"
cmake --build "$build" --target test_runtime test_engine
export TSAN_OPTIONS=halt_on_error=1
# It does not support new threads after a fork.
"${launch[@]}" "$build/tests/unit/test_runtime" --gtest_filter='-*Fork*'
"${launch[@]}" "$build/tests/unit/test_engine" --gtest_filter='*Thread*'
