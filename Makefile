# `make demo` and `make test` work on a fresh Debian machine, and install what is missing.
VENV ?= .venv
PYTHON ?= python3
BIN := $(VENV)/bin
DEBIAN_PACKAGES := gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-user qemu-system-arm clang libclang-rt-dev lld git chromium \
	gcc-avr avr-libc simavr libsimavr-dev arduino-core-avr arduino-builder mspdebug llvm \
	gcc-arm-linux-gnueabihf libc6-dev-armhf-cross cmake openssl verilator yosys g++
SOURCE_PACKAGES := generator runtime schedules templates verify
TARGETS := cortex-m4 cortex-m0 cortex-m0plus armv7-a neon atmega2560 atmega328p msp430-mpy16 msp430-mpy32 c
EFFORT ?= 3
SEED ?= 0
ROWS ?=

.PHONY: demo test test-full campaign bench lint types bytecode packages generated plans clean

demo: $(VENV)/installed
	$(BIN)/limbsmith library --target cortex-m4 --protocol x25519 --optimize speed -o out
	$(BIN)/limbsmith verify out
	$(BIN)/limbsmith bench out

test: packages lint types bytecode
	$(BIN)/pytest -n 2

test-full: packages lint types bytecode
	$(BIN)/pytest -n 2 -m ''

campaign: $(VENV)/installed-for-tests
	$(BIN)/python tests/campaign.py --seed $(SEED)

bench: packages bytecode
	$(BIN)/python tests/benchmark.py $(ROWS)

lint: $(VENV)/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# The folders are installed under the name limbsmith, so mypy has to see them under that name too.
types: $(VENV)/installed-for-tests
	mkdir -p build/types && ln -sfn ../.. build/types/limbsmith
	MYPYPATH=build/types $(BIN)/mypy $(SOURCE_PACKAGES:%=-p limbsmith.%)

# Tests start the command hundreds of times. Where Python may not write bytecode, each start would compile the source.
bytecode: $(VENV)/installed-for-tests
	$(BIN)/python -m compileall -q $(SOURCE_PACKAGES)

packages:
	.ci/install-packages $(DEBIAN_PACKAGES)

generated: $(VENV)/installed
	for target in $(TARGETS); do \
		$(BIN)/limbsmith library --target $$target --protocol x25519 -o generated/$$target || exit 1; \
	done

plans: $(VENV)/installed
	$(BIN)/python -m limbsmith.generator.shipped $(EFFORT) $(SEED)

clean:
	rm -rf $(VENV) build out *.egg-info

$(BIN)/pip:
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/install-packages python3-venv
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[test]'
	touch $@
