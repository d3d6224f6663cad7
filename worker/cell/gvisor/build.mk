# Process 1 of a gVisor sandbox is static like a cell's init, and is embedded beside it.
GUEST_SOURCES := $(addprefix worker/cell/,gvisor/guest/main.c gvisor/guest/relay.c gvisor/packet.c \
	confinement/confine.c confinement/parked_command.c) common/base/base.c common/base/passing.c
GUEST_OBJECTS := $(GUEST_SOURCES:%.c=$(BUILD)/objects/static/%.o)

$(BUILD)/objects/static/%.o: %.c | $(BUILD)/generated/image_path.h
	@mkdir -p $(@D)
	@$(COMPILE) -ffunction-sections -MMD -MP -c -o $@ $<

$(BUILD)/guest-init: $(GUEST_OBJECTS)
	@$(CC) -static -s -Wl,--gc-sections -o $@ $^
