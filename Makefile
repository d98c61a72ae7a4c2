export PATH := $(CURDIR)/.tools/bin:$(HOME)/.cargo/bin:$(PATH)

# Outside test data, which is not part of this repository.
VECTORS ?= $(CURDIR)/../shared/vectors
FUZZ_TARGET ?= wire
FUZZ_RUNS ?= 1000000
PROFILE ?= release
PACKAGES ?= deb cargo
MESSAGE_DB := $(CURDIR)/.tools/message-db/node_modules/@eventide/message-db/database

.PHONY: demo dev test chaos test-containers lint advisories deb packages conformance bench fuzz schema fixture

demo dev:
	@.ci/install demo $(if $(findstring monero,$(ARGS)),monero)
	@cargo build --locked --bin assize
	@$${CARGO_TARGET_DIR:-target}/debug/assize $@ $(ARGS)

test:
	@.ci/install demo contracts monero keys python browser chaos
	cargo test --locked --workspace
	contracts/check
	PYTHONPATH=.tools/python-examples python3 -B -m unittest discover --start-directory examples

# The devnet finds its nodes on PATH. Hard links, since it follows a symbolic one to look for PostgreSQL's other programs.
test-containers: SHIMS = $(abspath $(or $(CARGO_TARGET_DIR),target))/containers
test-containers:
	@.ci/install monero python browser
	cargo build --locked --features assize-tests/containers --bin in-container
	mkdir -p $(SHIMS)
	for program in anvil initdb postgres psql pg_basebackup pg_dump pg_restore; do \
		ln -f $(SHIMS)/../debug/in-container $(SHIMS)/$$program; done
	PATH=$(SHIMS):$$PATH cargo test --locked --package assize-tests $(ARGS)

chaos:
	@.ci/install demo chaos
	@cargo test --locked --workspace --test chaos -- --seed $(or $(SEED),1)

lint:
	@.ci/install demo python lint deploy
	cargo fmt --all --check
	cargo fmt --manifest-path tests/fuzz/Cargo.toml --check
	cargo clippy --locked --workspace --all-targets --test conformance --test write-fixture --features assize-tests/containers -- -D warnings
	cargo deny --locked check licenses bans sources
	ruff check --no-cache examples
	ruff format --no-cache --check examples
	mypy --strict --cache-dir /dev/null examples
	shellcheck .ci/install .ci/run contracts/check deploy/lint deploy/packages deploy/debian/build deploy/debian/post*
	deploy/lint

# Apart from lint, since it fetches RustSec's database from GitHub.
advisories:
	@.ci/install lint
	cargo deny --locked check advisories

deb:
	@.ci/install demo deb
	deploy/debian/build $(PROFILE)

packages:
	@.ci/install demo deb
	deploy/packages $(PROFILE) $(PACKAGES)

conformance:
	@.ci/install demo
	ASSIZE_VECTORS=$(VECTORS) cargo test --locked --workspace --test conformance

bench: $(if $(filter ballots,$(ONLY)),$(MESSAGE_DB))
	@test -n "$(ONLY)" || { echo "name one benchmark, as in: make bench ONLY=overlay" >&2; exit 2; }
	@.ci/install demo $(if $(filter wide,$(ONLY)),monero)
	@MESSAGE_DB=$(MESSAGE_DB) cargo bench --locked --workspace --bench $(ONLY)

$(MESSAGE_DB):
	@.ci/install demo
	npm install --silent --ignore-scripts --no-save --prefix .tools/message-db @eventide/message-db@1.3.1

fuzz:
	@.ci/install demo
	@command -v cargo-fuzz >/dev/null || cargo install --locked --root .tools cargo-fuzz
	cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none $(FUZZ_TARGET) -- -runs=$(FUZZ_RUNS)

schema:
	cargo run --locked --quiet --bin assize -- schema > graphql/schema.graphql

fixture:
	@.ci/install demo
	cargo test --locked --workspace --test write-fixture
