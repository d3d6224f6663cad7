# What the worker embeds to put inside a cell. The top Makefile includes this file.
RUNTIME_FILES := $(call files,worker/runtimes,-not -name '*.[ch]' -not -name '*.mk')

# A cell's init runs inside the image, so it is static; it is embedded in the worker.
$(BUILD)/cell-init: $(addprefix worker/cell/confinement/,init/main.c parked_command.c protocol.h) \
	common/protocol/cell_paths.h
	@mkdir -p $(@D)
	@$(COMPILE) -static -s -o $@ $(filter %.c,$^)

# Python templates load this inside the image. Its main.c says why it is linked against no libc.
CONFINE_SOURCES := $(addprefix worker/cell/confinement/,confine.c fork_request.c) \
	$(wildcard worker/cell/confinement/library/*.c) common/base/base.c common/base/passing.c
CONFINE_OBJECTS := $(CONFINE_SOURCES:%.c=$(BUILD)/objects/shared/%.o)

$(CONFINE_OBJECTS): $(BUILD)/objects/shared/%.o: %.c | $(BUILD)/generated/image_path.h
	@mkdir -p $(@D)
	@$(COMPILE) -fPIC -fvisibility=hidden -ffunction-sections -MMD -MP -c -o $@ $<

# The first link only checks that it needs nothing but libc, which the second cannot tell.
$(BUILD)/libconfine.so: $(CONFINE_OBJECTS)
	@$(CC) -shared -Wl,--gc-sections,-z,defs -o $@ $^
	@$(CC) -shared -nostdlib -s -Wl,--gc-sections,-z,relro,-z,now,-z,noexecstack -o $@ $^

$(BUILD)/generated/runtime_assets.c: $(RUNTIME_FILES) $(BUILD)/cell-init $(BUILD)/libconfine.so \
	$(BUILD)/guest-init $(BUILD)/stand-in ops/embed
	@mkdir -p $(@D)
	@ops/embed runtime_assets init=$(BUILD)/cell-init python/libconfine.so=$(BUILD)/libconfine.so \
		guest-init=$(BUILD)/guest-init stand-in=$(BUILD)/stand-in \
		$(call named,worker/runtimes,$(RUNTIME_FILES)) >$@
