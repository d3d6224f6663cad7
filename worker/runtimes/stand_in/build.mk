# The `python` of a shell run is static like a cell's init, and is embedded beside it.
STAND_IN_SOURCES := worker/runtimes/stand_in/main.c worker/runtimes/templates.c \
	common/base/base.c common/base/buffer.c common/base/passing.c

$(BUILD)/stand-in: $(STAND_IN_SOURCES:%.c=$(BUILD)/objects/static/%.o)
	@$(CC) -static -s -Wl,--gc-sections -o $@ $^
