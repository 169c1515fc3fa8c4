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
compiled_in=(libarchive-dev libcli11-dev libhwy-dev libprotozero-dev libtiff-dev nlohmann-json3-dev)

# auditwheel puts a hash into each name. Its own list of packages misses those that install into /lib.
package_of() {
  dpkg-query --search "*/$(basename "$1" | sed -E 's/-[0-9a-f]{8}\.so/.so/')" | sed -n '1s/:.*//p'
}

add_licences() {
  local licences library package packages=("${compiled_in[@]}")
  licences=$(echo "$1"/*.dist-info)/licenses/bundled
  for library in "$1"/nnferry.libs/*; do
    package=$(package_of "$library")
    packages+=("$package")
  done
  mkdir -p "$licences"
  for package in "${packages[@]}"; do
    cp "/usr/share/doc/$package/copyright" "$licences/$package"
  done
  mkdir "$licences/common-licenses"
  cp /usr/share/common-licenses/{Apache-2.0,BSD,CC0-1.0} "$licences/common-licenses"  # the texts to which those refer
  "$python" -c 'from importlib.metadata import distribution as d; print(d("nanobind").read_text("licenses/LICENSE"))' \
    >"$licences/nanobind"
}

# libzip calls OpenSSL only for archives with a password, and gets none. A stub in its place saves 2 MB. It has a
# name of its own, or the loader would give it to other wheels that bundle the same OpenSSL.
stub_openssl() {
  local crypto symbols libraries=$1/nnferry.libs stub=libnnferry-no-passwords.so
  crypto=$(echo "$libraries"/libcrypto-*)
  symbols=$(nm --dynamic --undefined-only "$libraries"/libzip-* | grep --only-matching '\S*@OPENSSL\S*') || return 0
  echo "${symbols##*@} { global: *; };" >"$work/versions"
  sed -E 's/(.*)@.*/long \1(void) { return 0; }/' <<<"$symbols" |
    cc -x c - -shared -fPIC -s -Wl,--version-script="$work/versions",-soname,$stub -o "$libraries/$stub"
  patchelf --replace-needed "$(basename "$crypto")" $stub "$libraries"/libzip-*
  rm "$crypto" "$1"/*.dist-info/licenses/bundled/libssl*
}

"$python" -m build --no-isolation --sdist --wheel --outdir "$work/built" \
  --config-setting cmake.define.NNFERRY_PERMISSIVE=ON
"$python" -m auditwheel repair --wheel-dir "$work/repaired" "$work"/built/*.whl
"$python" -m wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
add_licences "$work"/unpacked/*
stub_openssl "$work"/unpacked/*

mkdir -p "$folder"
rm -f "$folder"/nnferry-*.whl "$folder"/nnferry-*.tar.gz
mv "$work"/built/*.tar.gz "$folder"
"$python" -m wheel pack --dest-dir "$folder" "$work"/unpacked/*
