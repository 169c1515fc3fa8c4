# A front to the CMake presets that also installs what is missing. CMAKE_FLAGS go to `cmake --preset`.

PACKAGES := g++ ccache cmake ninja-build pkg-config ca-certificates python3-dev python3-venv \
            libfmt-dev libhwy-dev libprotozero-dev nlohmann-json3-dev libcli11-dev libzip-dev \
            libarchive-dev zlib1g-dev libutf8proc-dev libre2-dev libgtest-dev \
            libjpeg-dev libopenjp2-7-dev libpng-dev libtiff-dev libwebp-dev

NNFERRY := build/release/nnferry
JUDGES := build/venv/judges
MXNET := build/venv/mxnet
PEERS := build/venv/peers
EXPORTERS := build/venv/exporters
QUICK_TARGETS := onnxruntime-1.15 opencv-4.10 opencv-5 tract openvino mnn ncnn
DIGITS := examples/digits
SEEDS := build/sanitize/seeds

FUZZ_MINUTES := 20
FUZZ_TARGETS := onnx mxnet profile rewrite run
FUZZ_FOLDER := build/fuzz

# Through ccache, the wheel is made of the objects of build/release.
export CXX
export CCACHE_BASEDIR := $(CURDIR)
OPTIONS = -DCMAKE_CXX_COMPILER_LAUNCHER=$$(command -v ccache) $(CMAKE_FLAGS)
WITH_PYTHON = -DNNFERRY_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(JUDGES))/bin/python

# The environments are installed without bytecode. Containers often set this, and each Python would compile NumPy anew.
unexport PYTHONDONTWRITEBYTECODE

# Ninja would start more compilers than there are cores, and they would evict each other from the caches.
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

.PHONY: build wheel demo test test-wheel test-pythons test-neon test-sanitized test-threads fuzz lint bench bench-speed bench-exports bench-precision bench-quantization bench-targets clean
.PHONY: packages configure configure-python judges clang bench-tools
.NOTPARALLEL:

build: configure
	cmake --build --preset release --target nnferry

wheel: judges
	@tools/install_packages.sh libbz2-dev liblzma-dev libzstd-dev
	CMAKE_ARGS="$(OPTIONS)" tools/make_wheel.sh $(JUDGES)/bin/python build/dist

demo: build
	@mkdir -p build/demo
	$(NNFERRY) convert $(DIGITS)/digits-symbol.json -o build/demo/digits.onnx --shape data=batch,1,8,8
	$(NNFERRY) run build/demo/digits.onnx --inputs $(DIGITS)/inputs.npz -o build/demo/outputs.npz \
	    --expect $(DIGITS)/mxnet-outputs.npz
	python3 $(DIGITS)/show_predictions.py build/demo/outputs.npz

test: configure-python
	@tools/install_packages.sh graphviz
	@tools/install_packages.sh chromium-headless-shell || echo "No Chromium here: the tests of HTML pages are skipped."
	@tools/install_packages.sh g++-aarch64-linux-gnu qemu-user || echo "No emulator here: the tests of other processors are skipped."
	cmake --build --preset release
	ctest --preset release
	@tools/make_venv.sh mxnet $(MXNET) || echo "MXNet cannot be installed here: the tests that run it are skipped."
	@for target in $(QUICK_TARGETS) packages audio-packages; do tools/make_venv.sh $$target build/venv/$$target || \
	    echo "$$target cannot be installed here: the tests that run it are skipped."; done
	NNFERRY=$(NNFERRY) NNFERRY_MXNET_PYTHON="$$(command -v "$(CURDIR)/$(MXNET)/bin/python")" \
	    PYTHONPATH=$(CURDIR)/build/release/python $(JUDGES)/bin/python -m pytest --numprocesses auto

test-wheel: wheel
	@tools/install_packages.sh git
	CMAKE_ARGS="$(OPTIONS)" $(JUDGES)/bin/python -m pytest tests/packaging

# The oldest and the newest Python that the package claims. They come from conda-forge, through micromamba.
test-pythons: judges
	NNFERRY_PYTHONS="3.10 3.14" CMAKE_ARGS="$(OPTIONS)" $(JUDGES)/bin/python -m pytest tests/packaging -k another_python

test-neon:
	@tools/install_packages.sh cmake ninja-build g++-aarch64-linux-gnu qemu-user
	tools/test_neon.sh build/neon

test-sanitized: clang
	cmake --preset sanitize $(CMAKE_FLAGS)
	cmake --build build/sanitize --target tests/unit/all fuzzers
	rm -rf $(SEEDS) && mkdir -p $(SEEDS)/models
	NNFERRY_SEEDS=$(abspath $(SEEDS))/models ASAN_OPTIONS=malloc_context_size=8 UBSAN_OPTIONS=print_stacktrace=1 \
	    ctest --test-dir build/sanitize --output-on-failure --parallel $$(nproc)
	python3 tests/fuzz/gather_seeds.py $(SEEDS)
	tests/fuzz/run.sh build/sanitize $(FUZZ_FOLDER) 0

test-threads: clang
	tools/test_threads.sh $(CMAKE_FLAGS)

fuzz: test-sanitized
	cmake --preset fuzzers $(CMAKE_FLAGS)
	cmake --build build/fuzzers --target fuzzers
	rm -rf build/fuzzers/seeds && cp -r $(SEEDS) build/fuzzers/seeds
	tests/fuzz/run.sh build/fuzzers $(FUZZ_FOLDER) $(FUZZ_MINUTES) $(FUZZ_TARGETS)

lint: judges
	@tools/install_packages.sh clang-format clang-tidy-22 || tools/install_packages.sh clang-format clang-tidy
	cmake --preset lint $(WITH_PYTHON) $(OPTIONS)
	tools/lint.sh build/lint $(JUDGES)/bin/python

bench-speed: build
	@tools/make_venv.sh peers $(PEERS)
	@tools/make_venv.sh mxnet $(MXNET)
	$(PEERS)/bin/python -m bench.speed_models build/models --nnferry $(NNFERRY)
	bench/speed_tables.sh $(NNFERRY) build/models $(PEERS)/bin/python $(MXNET)/bin/python

# PyTorch needs the newer C++ library of its own environment.
bench-exports bench-precision: export PYTHONPATH := $(CURDIR)/build/release/python
bench-exports: bench-tools
	LD_LIBRARY_PATH=$(abspath $(EXPORTERS))/lib $(EXPORTERS)/bin/python -m bench.exports.models build/exports
	$(PEERS)/bin/python -m bench.precision.speed build/exports . --threads 1
	$(PEERS)/bin/python -m bench.precision.speed build/exports . --threads 2

bench-precision: bench-tools
	LD_LIBRARY_PATH=$(abspath $(EXPORTERS))/lib $(EXPORTERS)/bin/python -m bench.precision.models build/precision
	$(PEERS)/bin/python -m bench.precision.speed build/precision
	$(PEERS)/bin/python -m bench.precision.speed build/precision --precision bf16
	$(PEERS)/bin/python -m bench.precision.decoding build/precision
	$(PEERS)/bin/python -m bench.precision.memory build/precision

# PICTURES names a folder of 1000 photographs, and SENTENCES a CSV file whose rows start with a sentence.
bench-quantization: export PYTHONPATH := $(CURDIR)/build/release/python
bench-quantization: bench-tools
	@tools/install_packages.sh espeak-ng
	LD_LIBRARY_PATH=$(abspath $(EXPORTERS))/lib $(EXPORTERS)/bin/python -m bench.quantization.models build/quantization \
	    --pictures "$(PICTURES)" --sentences "$(SENTENCES)"
	$(PEERS)/bin/python -m bench.quantization.fidelity build/quantization

bench-targets: build judges
	$(JUDGES)/bin/python -m bench.targets --program $(NNFERRY)

bench: bench-speed configure-python
	cmake --build --preset release --target nnferry_python
	$(JUDGES)/bin/python -m bench.conversion --program $(NNFERRY)
	$(JUDGES)/bin/python -m bench.simplify --program $(NNFERRY) --peers $(PEERS)/bin
	$(JUDGES)/bin/python -m bench.large_model --program $(NNFERRY)
	$(JUDGES)/bin/python -m bench.scaling --program $(NNFERRY)
	$(JUDGES)/bin/python -m bench.inference --program $(NNFERRY)
	PYTHONPATH=$(CURDIR)/build/release/python $(JUDGES)/bin/python -m bench.python_call
	$(JUDGES)/bin/python -m bench.opset_conversion --program $(NNFERRY) --onnx
	NNFERRY=$(NNFERRY) $(JUDGES)/bin/python -m bench.mxnet_conversion --mx2onnx

clean:
	rm -rf build

packages:
	@tools/install_packages.sh $(PACKAGES)

clang: packages
	@tools/install_packages.sh clang lld llvm libclang-rt-dev

configure: packages
	cmake --preset release $(OPTIONS)

configure-python: judges
	cmake --preset release $(WITH_PYTHON) $(OPTIONS)

bench-tools: configure-python
	cmake --build --preset release --target nnferry nnferry_python
	@tools/make_venv.sh peers $(PEERS)
	@tools/make_venv.sh exporters $(EXPORTERS)

judges: packages
	@tools/make_venv.sh judges $(JUDGES)
