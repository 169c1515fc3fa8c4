#!/usr/bin/env bash
# Usage: lint.sh BUILD_FOLDER PYTHON
# Runs every linter from the project's root, and fails at the end if any did. `make lint` supplies the
# configured build folder and a Python that has ruff and mypy.
set -uo pipefail

build=${1:?which build folder}
python=${2:?which Python}

# Versions disagree on details. The code follows 14, which is Debian 12's.
clang_format=$(command -v clang-format-14 || echo clang-format)
# This one no longer searches the system's headers, which halves its time.
clang_tidy=$(command -v clang-tidy-22 || echo clang-tidy)

check_format() {
  find src include examples python tests \( -name '*.cpp' -o -name '*.h' \) -print0 |
    xargs -0 "$clang_format" --dry-run --Werror
}

# The unity batches, and the files that are compiled alone. Those of other projects lie in build/.
compiled=$("$python" -c 'import json, sys; print(*(entry["file"] for entry in json.load(sys.stdin)), sep="\n")' \
  <"$build/compile_commands.json")
mapfile -t batches < <(grep /Unity/ <<<"$compiled")
mapfile -t single_files < <(grep --invert-match --fixed-strings "$PWD/build/" <<<"$compiled")

# Headers are checked through the files that include them. Compiler warnings are left to the build, whose
# options are g++'s.
check_tidy() {
  printf '%s\0' "${batches[@]}" "${single_files[@]}" |
    xargs -0 --max-args 1 --max-procs "$(nproc)" "$clang_tidy" -p "$build" --quiet --extra-arg=-w 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

failed=()
lint() {
  echo "== $1"
  "${@:2}" || failed+=("$1")
}

lint layers "$python" tools/check_layers.py
lint batches "$python" tools/check_batches.py "${batches[@]}"
lint ruff-check "$python" -m ruff check
lint ruff-format "$python" -m ruff format --check
lint mypy "$python" -m mypy
lint clang-format check_format
lint clang-tidy check_tidy

if ((${#failed[@]} > 0)); then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
