# What the worker embeds to put inside a cell. The top Makefile includes this file.
RUNTIME_FILES := $(call files,worker/runtimes,-not -name '*.[ch]')

# A cell's init runs inside the image, so it is static; it is embedded in the worker.
$(BUILD)/cell-init: worker/cell/confinement/init/main.c worker/cell/confinement/protocol.h
	@mkdir -p $(@D)
	@$(COMPILE) -static -s -o $@ $<

$(BUILD)/generated/runtime_assets.c: $(RUNTIME_FILES) $(BUILD)/cell-init ops/embed
	@mkdir -p $(@D)
	@ops/embed runtime_assets init=$(BUILD)/cell-init \
		$(call named,worker/runtimes,$(RUNTIME_FILES)) >$@
