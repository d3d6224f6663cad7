# `make demo` and `make test` set the machine up first; plain `make` only compiles.
BUILD ?= build
CFLAGS ?= -O2 -g
SANITIZE ?=

# Debian 13's hiredis has TLS. Debian 12's has none, and `make tls-build` makes up for that.
HIREDIS_TLS := $(shell pkg-config --exists hiredis_ssl 2>/dev/null && echo hiredis_ssl libssl)
package_flags = $(shell pkg-config 2>/dev/null $(1) hiredis libseccomp libbsd libcrypto \
	libutf8proc inih jansson $(HIREDIS_TLS) \
	$(shell pkg-config --exists msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack))
LANGUAGE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD)/generated \
	$(if $(HIREDIS_TLS),-DHIREDIS_HAS_TLS) \
	$(patsubst -I%,-isystem %,$(call package_flags,--cflags))
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla -Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-truncation
HARDENING := -fstack-protector-strong -fno-strict-aliasing \
	$(if $(SANITIZE),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
COMPILE = $(CC) $(LANGUAGE_FLAGS) $(WARNINGS) $(HARDENING) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -Wl,--as-needed,-z,relro,-z,now
LIBRARIES := $(call package_flags,--libs) -lev -lm

files = $(sort $(shell find $(1) \( -name node_modules -o -name __pycache__ \) -prune -o \
	-type f $(2) -print 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(filter-out %/main.c,$(call files,$(1),-name '*.c')))
named = $(foreach file,$(2),$(patsubst $(1)/%,%,$(file))=$(file))

PROGRAMS := $(BUILD)/sandpool $(BUILD)/sandpool-scheduler $(BUILD)/sandpool-worker
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
LUA := $(call files,common/redis/lua)
WEB_FILES := $(call files,ops/command/dashboard/web)
# A skill that links to office_shared gets its own copy of it.
SKILL_FILES := $(call files,worker/skills) $(wildcard worker/skills/*/office_shared/*.py)

.PHONY: all setup demo test test-servers test-sanitized test-guest chaos fuzz bench lint unit-tests
.PHONY: test-build sanitized-build install uninstall generate print-cflags clean FORCE
.PHONY: test-open-webui test-gvisor
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAMS)
unit-tests: $(UNIT_TESTS)

# Compiling is a second make, because the flags depend on packages that set-up may install.
BUILD_ALL = $(MAKE) --no-print-directory -j$(shell nproc)

setup:
	@ops/setup

demo:
	@ops/setup --no-tests
	@$(BUILD_ALL) all
	@SANDPOOL_BUILD=$(BUILD) ops/demo/run

# Tests often wait for other processes, so it takes four files at a time to fill two cores.
# tests/conftest.py decides the order of the files.
TEST_PROCESSES ?= 4
RUN_TESTS = tests/run --numprocesses $(TEST_PROCESSES) --dist loadfile --no-loadscope-reorder

test-build: setup
	@ops/setup --node-client
	@$(BUILD_ALL) all unit-tests tls-build

test: test-build
	SANDPOOL_BUILD=$(BUILD) $(RUN_TESTS) $(TESTS)

# The tests of runs and languages, and the examples, with isolation=gvisor.
GVISOR_TESTS := tests/integration/runs tests/integration/languages tests/examples

test-gvisor: test-build
	SANDPOOL_TEST_ISOLATION=gvisor SANDPOOL_BUILD=$(BUILD) $(RUN_TESTS) $(or $(TESTS),$(GVISOR_TESTS))

# The suite again on other servers, from conda-forge. All are tried even if one fails.
SERVERS ?= redis-server=8 valkey-server=9

test-servers: test-build
	@failed=; for server in $(SERVERS); do \
		echo "== $$server"; \
		folder=$$(ops/setup --server "$$server") && \
			SANDPOOL_TEST_SERVER=$$folder SANDPOOL_BUILD=$(BUILD) $(RUN_TESTS) $(TESTS) || \
			failed="$$failed $$server"; \
	done; [ -z "$$failed" ] || { echo "test-servers: failed on$$failed" >&2; exit 1; }

sanitized-build: setup
	@ops/setup --node-client
	@$(BUILD_ALL) all unit-tests tls-build BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'

test-sanitized: sanitized-build
	SANDPOOL_BUILD=$(BUILD)/sanitized $(RUN_TESTS) -m 'not slow and not full_size' $(TESTS)

test-guest: setup
	@$(BUILD_ALL) all
	SANDPOOL_BUILD=$(BUILD) tests/guest/run

test-open-webui: setup
	@tests/open_webui/install
	@$(BUILD_ALL) all unit-tests
	SANDPOOL_BUILD=$(BUILD) tests/run tests/open_webui

fuzz: setup
	@ops/setup --packages clang libclang-rt-dev
	@$(BUILD_ALL) $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/targets/%,$(wildcard tests/fuzz/*.c)) \
		BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g -w' \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	SANDPOOL_BUILD=$(BUILD)/fuzz tests/fuzz/run $(FUZZ)

chaos: setup
	@$(BUILD_ALL) all
	SANDPOOL_BUILD=$(BUILD) tests/chaos/run $(CHAOS)

bench: setup
	@$(BUILD_ALL) all $(BUILD)/simulation queue-bench
	SANDPOOL_BUILD=$(BUILD) tests/bench/run $(BENCH)

# Installed programs are built apart, because their default image is the installed one.
install: INSTALL_TLS = $(filter yes,$(WITH_TLS))
install: setup
	@image=$$(ops/deploy/install --image-path) && \
		$(BUILD_ALL) $(if $(INSTALL_TLS),tls-build,all) BUILD=$(BUILD)/install DEFAULT_IMAGE="$$image"
	@ops/deploy/install --from $(BUILD)/install$(if $(INSTALL_TLS),/tls)

uninstall:
	@ops/deploy/install --remove

# Rewrites the committed files that are made from others. `make lint` fails while one is stale.
generate:
	@for generator in $(call files,ops/generate,-executable -not -path 'ops/generate/*/*'); do \
		$$generator || exit; \
	done

lint: setup $(BUILD)/generated/image_path.h
	ops/lint

print-cflags: $(BUILD)/generated/image_path.h
	@echo $(LANGUAGE_FLAGS)

clean:
	rm -rf $(BUILD)

$(BUILD)/libcommon.a: $(call objects,common) $(BUILD)/generated/lua_assets.o
$(BUILD)/libscheduler.a: $(call objects,scheduler)
$(BUILD)/libworker.a: $(call objects,worker) $(BUILD)/generated/runtime_assets.o \
	$(BUILD)/generated/skill_assets.o
$(BUILD)/libops.a: $(call objects,ops) $(BUILD)/generated/web_assets.o
$(BUILD)/libops.a: $(BUILD)/generated/reprocess_assets.o $(BUILD)/generated/openapi_assets.o
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/sandpool: $(BUILD)/objects/ops/command/main.o $(BUILD)/libops.a $(BUILD)/libcommon.a
$(BUILD)/sandpool $(BUILD)/tls/sandpool $(BUILD)/targets/librechat_call \
	$(BUILD)/targets/e2b_texts: LIBRARIES += -lmicrohttpd -lgnutls
$(BUILD)/sandpool-scheduler: $(BUILD)/objects/scheduler/main.o $(BUILD)/libscheduler.a \
	$(BUILD)/libcommon.a
$(BUILD)/sandpool-worker: $(BUILD)/objects/worker/main.o $(BUILD)/libworker.a $(BUILD)/libcommon.a
$(BUILD)/simulation: $(BUILD)/objects/tests/bench/simulation.o $(BUILD)/libscheduler.a \
	$(BUILD)/libcommon.a
$(PROGRAMS) $(BUILD)/simulation:
	@echo "  link    $@"
	@$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/tests/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/libscheduler.a $(BUILD)/libworker.a \
	$(BUILD)/libcommon.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LIBRARIES) -lcmocka

$(BUILD)/targets/%: $(BUILD)/objects/tests/fuzz/%.o $(BUILD)/libops.a $(BUILD)/libworker.a \
	$(BUILD)/libcommon.a
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

$(BUILD)/objects/%.o: %.c | $(BUILD)/generated/image_path.h
	@echo "  compile $<"
	@mkdir -p $(@D)
	@$(COMPILE) $(SANITIZE) -MMD -MP -c -o $@ $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	@$(COMPILE) -c -o $@ $<

$(BUILD)/generated/lua_assets.c: $(LUA) ops/embed
	@mkdir -p $(@D)
	@ops/embed lua_assets $(call named,common/redis/lua,$(LUA)) >$@

$(BUILD)/generated/skill_assets.c: $(SKILL_FILES) ops/embed
	@mkdir -p $(@D)
	@ops/embed skill_assets $(call named,worker/skills,$(SKILL_FILES)) >$@

$(BUILD)/generated/web_assets.c: $(WEB_FILES) ops/embed
	@mkdir -p $(@D)
	@ops/embed web_assets $(call named,ops/command/dashboard/web,$(WEB_FILES)) >$@

$(BUILD)/generated/reprocess_assets.c: ops/command/reprocess/compare.py ops/embed
	@mkdir -p $(@D)
	@ops/embed reprocess_assets compare.py=$< >$@

$(BUILD)/generated/openapi_assets.c: schemas/openapi.json ops/embed
	@mkdir -p $(@D)
	@ops/embed openapi_assets openapi.json=$< >$@

# Rewritten only when the image's lists change, so that nothing is rebuilt otherwise.
$(BUILD)/generated/image_path.h: FORCE
	@mkdir -p $(@D)
	@echo "#define SANDPOOL_IMAGE \"$(or $(DEFAULT_IMAGE),$$(ops/image/build --path))\"" >$@.new
	@echo "#define SANDPOOL_RUNSC \"$$(ops/fetch-runsc --path)\"" >>$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

include common/redis/tls.mk
include ops/container/build.mk
include worker/cell/confinement/build.mk
include worker/cell/gvisor/build.mk
include worker/runtimes/stand_in/build.mk
include ops/command/gateway/open_webui/build.mk
-include tests/bench/queue.mk
-include $(call files,$(BUILD)/objects,-name '*.d')
