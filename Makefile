export PATH := $(CURDIR)/.tools/bin:$(HOME)/.cargo/bin:$(PATH)

# Outside test data, which is not part of this repository.
VECTORS ?= $(CURDIR)/../shared/vectors
FUZZ_TARGET ?= wire
FUZZ_RUNS ?= 1000000

.PHONY: demo dev test lint conformance bench fuzz schema

demo dev:
	@.ci/install demo
	@cargo build --locked --bin assize
	@$${CARGO_TARGET_DIR:-target}/debug/assize $@ $(ARGS)

test:
	@.ci/install demo contracts monero keys
	cargo test --locked --workspace
	contracts/check

lint:
	@.ci/install demo lint
	cargo fmt --all --check
	cargo fmt --manifest-path tests/fuzz/Cargo.toml --check
	cargo clippy --locked --workspace --all-targets --test conformance -- -D warnings
	shellcheck .ci/install .ci/run contracts/check

conformance:
	@.ci/install demo
	ASSIZE_VECTORS=$(VECTORS) cargo test --locked --workspace --test conformance

bench:
	@test -n "$(ONLY)" || { echo "name one benchmark, as in: make bench ONLY=overlay" >&2; exit 2; }
	@.ci/install demo
	@cargo bench --locked --workspace --bench $(ONLY)

fuzz:
	@.ci/install demo
	@command -v cargo-fuzz >/dev/null || cargo install --locked --root .tools cargo-fuzz
	cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none $(FUZZ_TARGET) -- -runs=$(FUZZ_RUNS)

schema:
	cargo run --locked --quiet --bin assize -- schema > graphql/schema.graphql
