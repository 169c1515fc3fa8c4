#!/usr/bin/env bash
# Usage: make_venv.sh judges|mxnet|peers|exporters|TARGET FOLDER
# TARGET is a runtime that has a list in tests/runtimes/. Those lists are complete, so no dependency is added to them.
# Makes a virtual environment for the tests or benchmarks, unless FOLDER already holds one with the current requirements.
# A failure leaves no environment behind.
set -euo pipefail

kind=${1:?which environment: judges, mxnet, peers, exporters or a target}
folder=${2:?which folder}
tools=$(dirname "$0")
options=()

case $kind in
  judges) requirements=$tools/../tests/requirements.txt oldest=11 newest=14 module=onnxruntime ;;
  # MXNet needs NumPy below 1.24, whose wheels end at Python 3.11. Its libgomp1 and libquadmath0 come with g++.
  mxnet) requirements=$tools/../tests/requirements-mxnet.txt oldest=8 newest=11 module=mxnet ;;
  peers) requirements=$tools/../bench/requirements.txt oldest=11 newest=14 module=onnxruntime ;;
  exporters) requirements=$tools/../bench/precision/requirements.txt oldest=11 newest=14 module=timm ;;
  *) requirements=$tools/../tests/runtimes/$kind.txt oldest=11 newest=14 module=numpy options=(--no-deps) ;;
esac
if [[ ! -f $requirements ]]; then
  echo "unknown environment '$kind'; use judges, mxnet, peers, exporters or a name from tests/runtimes/" >&2
  exit 2
fi

# Runtimes as old as NumPy 1 have no wheels for newer Pythons.
if grep --quiet '^numpy==1\.' "$requirements"; then
  newest=11
fi

find_python() {
  local python check="import ensurepip, sys; sys.exit(not $oldest <= sys.version_info.minor <= $newest)"
  for python in python3 $(seq --format 'python3.%g' "$newest" -1 "$oldest"); do
    if "$python" -c "$check" 2>/dev/null; then
      echo "$python"
      return 0
    fi
  done
  return 1
}

if cmp --silent "$requirements" "$folder/requirements.txt" && [[ -x $folder/bin/python ]]; then
  exit 0
fi
if [[ -e $folder && ! -f $folder/pyvenv.cfg && ! -d $folder/conda-meta ]]; then
  echo "$folder is not a virtual environment; remove it or name another folder." >&2
  exit 2
fi
rm -rf "$folder"

# Ubuntu 22.04's python3 is too old for the judges, but it offers 3.11 beside it.
if [[ $kind == judges ]] && ! find_python >/dev/null; then
  "$tools/install_packages.sh" python3.11-venv python3.11-dev || true
fi
if ! python=$(find_python); then
  echo "The $kind environment needs Python 3.$oldest to 3.$newest, with its venv module, on the PATH." >&2
  exit 1
fi

echo "Making the $kind environment in $folder with $("$python" --version)" >&2
trap 'rm -rf "$folder"' EXIT
if [[ $kind == rknn || $kind == exporters || $kind == audio-packages ]]; then
  # These import PyTorch, whose wheel brings gigabytes of CUDA.
  command -v micromamba >/dev/null || { echo "The $kind environment needs micromamba on the PATH." >&2 && exit 1; }
  torch=(pytorch-cpu)
  [[ $kind != exporters ]] || torch+=(torchvision)
  micromamba create --quiet --yes --no-pyc --prefix "$(realpath -m "$folder")" --channel conda-forge python=3.11 "${torch[@]}" pip
  pip=("$folder/bin/python" -m pip)
elif ((${#options[@]})) && "$python" -c 'import pip; assert int(pip.__version__.split(".")[0]) >= 23' 2>/dev/null; then
  "$python" -m venv --without-pip "$folder" # which saves seconds
  pip=("$python" -m pip --python "$folder/bin/python")
else
  "$python" -m venv "$folder"
  pip=("$folder/bin/python" -m pip)
fi
install=("${pip[@]}" install --quiet --disable-pip-version-check --no-compile --only-binary :all:)
"${install[@]}" "${options[@]}" -r "$requirements"
if [[ $kind == judges ]]; then
  # Only for its files: later releases lack the backend cases that came from PyTorch.
  "${install[@]}" --no-deps --target "$folder/onnx-1.22" onnx==1.22.0
elif [[ $kind == peers ]]; then
  # Only for its program, which reads ONNX without the PyTorch that the package asks for.
  "${install[@]}" --no-deps pnnx==20261020
fi
PYTHONPATH=$tools/.. "$folder/bin/python" -c "import judges.no_telemetry, $module"
cp "$requirements" "$folder/requirements.txt"
trap - EXIT
