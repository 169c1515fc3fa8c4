#!/usr/bin/env bash
# Usage: speed_tables.sh NNFERRY MODEL_FOLDER PYTHON MXNET_PYTHON
# Prints the tables of docs/performance.md that compare runtimes. speed_models.py writes the models, and PYTHON
# has the packages of requirements.txt. Run it from the project's root.
set -euo pipefail

nnferry=${1:?which program}
models=${2:?which folder of models}
python=${3:?which Python}
mxnet_python=${4:?which Python has MXNet}

table() {
  printf '## %s\n\n' "$1"
  "$python" -m bench.speed "$models" "${@:2}" --nnferry "$nnferry" --mxnet-python "$mxnet_python"
}

table "The usual networks" '^(main|hub)-' --peers OpenVINO ncnn --rounds 12 --seconds 0.15
table "Batches, changing lengths and a tiny model" '^(batch8|lengths|tiny)-' --threads 1 --rounds 2
printf '## The first result\n\n'
"$python" -m bench.first_result "$models/main-resnet50.onnx" --nnferry "$nnferry"
if grep --quiet avx512 /proc/cpuinfo; then
  table AVX2 '^main-' --instruction-set AVX2 --peers OpenVINO --threads 1 --rounds 2 --seconds 0.15
fi
if compgen -G "$models/onnx-*.onnx" >/dev/null; then
  table "Real ONNX models" '^onnx-' --threads 1 --rounds 2 --seconds 0.05
  table "Real MXNet models" '^mxnet-' --peers MXNet --threads 1 --rounds 2 --seconds 0.05
fi
