# A front to the CMake presets that also installs what is missing. CMAKE_FLAGS go to `cmake --preset`.

PACKAGES := g++ cmake ninja-build pkg-config ca-certificates python3-venv \
            libfmt-dev libhwy-dev libprotozero-dev nlohmann-json3-dev libcli11-dev libzip-dev \
            libarchive-dev zlib1g-dev libutf8proc-dev libre2-dev libgtest-dev \
            libjpeg-dev libopenjp2-7-dev libpng-dev libtiff-dev libwebp-dev

NNFERRY := build/release/nnferry
JUDGES := build/venv/judges
MXNET := build/venv/mxnet
PEERS := build/venv/peers
DIGITS := examples/digits

.PHONY: build demo test test-neon lint bench bench-speed clean packages configure judges
.NOTPARALLEL:

build: configure
	cmake --build --preset release --target nnferry

demo: build
	@mkdir -p build/demo
	$(NNFERRY) convert $(DIGITS)/digits-symbol.json -o build/demo/digits.onnx --shape data=batch,1,8,8
	$(NNFERRY) run build/demo/digits.onnx --inputs $(DIGITS)/inputs.npz -o build/demo/outputs.npz \
	    --expect $(DIGITS)/mxnet-outputs.npz
	python3 $(DIGITS)/show_predictions.py build/demo/outputs.npz

test: configure judges
	cmake --build --preset release
	ctest --preset release
	@tools/make_venv.sh mxnet $(MXNET) || echo "MXNet cannot be installed here: the tests that run it are skipped."
	NNFERRY=$(NNFERRY) NNFERRY_MXNET_PYTHON="$$(command -v "$(CURDIR)/$(MXNET)/bin/python")" \
	    $(JUDGES)/bin/python -m pytest --numprocesses auto

test-neon:
	@tools/install_packages.sh cmake ninja-build g++-aarch64-linux-gnu qemu-user
	tools/test_neon.sh build/neon

lint: configure judges
	@tools/install_packages.sh clang-format clang-tidy
	tools/lint.sh build/release $(JUDGES)/bin/python

bench-speed: build
	@tools/make_venv.sh peers $(PEERS)
	@tools/make_venv.sh mxnet $(MXNET)
	$(PEERS)/bin/python bench/speed_models.py build/models --nnferry $(NNFERRY)
	bench/speed_tables.sh $(NNFERRY) build/models $(PEERS)/bin/python $(MXNET)/bin/python

bench: bench-speed judges
	$(JUDGES)/bin/python bench/conversion.py --program $(NNFERRY)
	$(JUDGES)/bin/python bench/simplify.py --program $(NNFERRY) --peers $(PEERS)/bin
	$(JUDGES)/bin/python bench/large_model.py --program $(NNFERRY)
	$(JUDGES)/bin/python bench/opset_moves.py --program $(NNFERRY) --onnx
	NNFERRY=$(NNFERRY) $(JUDGES)/bin/python bench/mxnet_conversion.py --mx2onnx

clean:
	rm -rf build

packages:
	@tools/install_packages.sh $(PACKAGES)

configure: packages
	cmake --preset release $(CMAKE_FLAGS)

judges: packages
	@tools/make_venv.sh judges $(JUDGES)
