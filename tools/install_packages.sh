#!/usr/bin/env bash
# Usage: install_packages.sh PACKAGE...
# Installs those of the Debian or Ubuntu packages that are missing. Where it may not, it says so and
# succeeds: the tools can come from elsewhere, and CMake fetches the libraries that it does not find.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt. Going on without it; if that fails, install its equivalents of: $*" >&2
  exit 0
fi

# One at a time: .ci/run calls this from two processes, and `apt-get update` does not wait for its lock.
exec 9<"$0"
flock 9

missing=()
for package in "$@"; do
  if ! dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
    missing+=("$package")
  fi
done
((${#missing[@]} > 0)) || exit 0

echo "Missing packages: ${missing[*]}" >&2
as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null || ! sudo true; then
    echo "No right to install them. Going on without; if that fails, have root run:" >&2
    echo "  apt-get update && apt-get install ${missing[*]}" >&2
    exit 0
  fi
  as_root=(sudo)
fi

# A newly booted machine is often busy with its own upgrades, hence the wait for the lock.
apt_get=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet -o DPkg::Lock::Timeout=300)
"${apt_get[@]}" update || echo "Some package lists could not be updated; trying with the others." >&2
"${apt_get[@]}" install --yes --no-install-recommends "${missing[@]}"
