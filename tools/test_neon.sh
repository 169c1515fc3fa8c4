#!/usr/bin/env bash
# Usage: test_neon.sh FOLDER
# Cross-compiles the kernels' tests in FOLDER and runs them under qemu-user. Needs Debian, whose Arm libraries
# are unpacked in FOLDER: the system's packages and package lists stay as they are.
set -euo pipefail

folder=$(realpath --canonicalize-missing "${1:?which folder}")
libraries=$folder/libraries

unpack_libraries() {
  local apt=$folder/apt package
  local options=(--quiet=2 -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none
    -o Dir::State::Lists="$apt/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$apt"
    -o APT::Sandbox::User="$(id --user --name)")
  mkdir -p "$apt/lists/partial"
  apt-get "${options[@]}" update || echo "Some package lists could not be fetched; trying with the others." >&2
  (cd "$apt" && apt-get "${options[@]}" download libgtest-dev libhwy-dev libfmt-dev '~n^libhwy[0-9] !~v' '~n^libfmt[0-9] !~v')
  for package in "$apt"/*.deb; do dpkg-deb --extract "$package" "$apt/unpacked"; done
  mv "$apt/unpacked" "$libraries"
  rm -r "$apt"
}

[[ -d $libraries ]] || unpack_libraries
cmake -S "$(dirname "$0")/../tests/neon" -B "$folder" -G Ninja -DLIBRARIES="$libraries" \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
cmake --build "$folder" --parallel "$(nproc)"
# This processor has the dot product, and the tests run each kernel with and without it.
qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu "$folder/test_kernels" --gtest_brief=1
