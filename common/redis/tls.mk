# `make tls-build` puts the programs in $(BUILD)/tls, with Debian 13's hiredis linked into them.
# Only the two modules that use hiredis are compiled again. Their objects come before the archives,
# so the linker never takes the ordinary ones.
TLS_OBJECTS := $(BUILD)/tls/tls.o $(BUILD)/tls/transport.o
TLS_PROGRAMS := $(patsubst $(BUILD)/%,$(BUILD)/tls/%,$(PROGRAMS))
TLS_HIREDIS := $(BUILD)/tls/hiredis
TLS_ARCHIVES := $(TLS_HIREDIS)/lib/libhiredis_ssl.a $(TLS_HIREDIS)/lib/libhiredis.a

.PHONY: tls-build
tls-build: $(TLS_PROGRAMS)

$(TLS_ARCHIVES) &:
	@mkdir -p $(BUILD)/tls
	@folder=$$(ops/setup --hiredis) && ln -sfT "$$folder" $(TLS_HIREDIS)

$(TLS_OBJECTS): LANGUAGE_FLAGS += -DHIREDIS_HAS_TLS -isystem $(TLS_HIREDIS)/include
$(TLS_OBJECTS): $(BUILD)/tls/%.o: common/redis/%.c $(TLS_ARCHIVES) | $(BUILD)/generated/image_path.h
	@echo "  compile $< with TLS"
	@$(COMPILE) $(SANITIZE) -MMD -MP -c -o $@ $<

$(BUILD)/tls/sandpool: $(BUILD)/objects/ops/command/main.o $(BUILD)/libops.a
$(BUILD)/tls/sandpool-scheduler: $(BUILD)/objects/scheduler/main.o $(BUILD)/libscheduler.a
$(BUILD)/tls/sandpool-worker: $(BUILD)/objects/worker/main.o $(BUILD)/libworker.a
$(TLS_PROGRAMS): $(TLS_OBJECTS) $(BUILD)/libcommon.a
	@echo "  link    $@"
	@$(LINK) -o $@ $(filter %.o,$^) $(filter-out %.o %/libcommon.a,$^) $(BUILD)/libcommon.a \
		$(TLS_ARCHIVES) -lssl $(filter-out -lhiredis%,$(LIBRARIES))

-include $(TLS_OBJECTS:.o=.d)
