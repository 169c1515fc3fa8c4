#!/usr/bin/env bash
# Usage: make_wheel.sh PYTHON FOLDER
# Builds the source package and a self-contained wheel in FOLDER, from the project's root. Needs Debian or Ubuntu,
# whose libraries and their licences go into the wheel. `make wheel` supplies a Python that has the tools.
set -euo pipefail

python=${1:?which Python}
folder=${2:?which folder}
PATH=$(realpath "$(dirname "$python")"):$PATH  # for patchelf
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

# Headers and static libraries, of which auditwheel knows nothing.
compiled_in=(libarchive-dev libcli11-dev libprotozero-dev nlohmann-json3-dev)

bundled_packages() {
  "$python" -c 'import json, sys; print(*(c["name"] for c in json.load(sys.stdin)["components"][1:]))' \
    <"$1/sboms/auditwheel.cdx.json"
}

add_licences() {
  local licences=$1/licenses/bundled bundled package
  bundled=$(bundled_packages "$1")
  mkdir -p "$licences"
  for package in $bundled "${compiled_in[@]}"; do
    cp "/usr/share/doc/${package%:*}/copyright" "$licences/${package%:*}"
  done
  cp --recursive --dereference /usr/share/common-licenses "$licences"  # the texts to which those refer
  "$python" -c 'from importlib.metadata import distribution as d; print(d("nanobind").read_text("licenses/LICENSE"))' \
    >"$licences/nanobind"
}

"$python" -m build --no-isolation --sdist --wheel --outdir "$work/built" \
  --config-setting cmake.define.NNFERRY_STATIC_LIBARCHIVE=ON
"$python" -m auditwheel repair --wheel-dir "$work/repaired" "$work"/built/*.whl
"$python" -m wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
add_licences "$work"/unpacked/*/*.dist-info

mkdir -p "$folder"
rm -f "$folder"/nnferry-*.whl "$folder"/nnferry-*.tar.gz
mv "$work"/built/*.tar.gz "$folder"
"$python" -m wheel pack --dest-dir "$folder" "$work"/unpacked/*
