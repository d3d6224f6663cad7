# What the gateway embeds for Open WebUI. The top Makefile includes this file.
OPEN_WEBUI := ops/command/gateway/open_webui

$(BUILD)/libops.a: $(BUILD)/generated/open_webui_tool_assets.o \
	$(BUILD)/generated/open_webui_program_assets.o
$(BUILD)/sandpool $(BUILD)/tls/sandpool: LIBRARIES += -lz

$(BUILD)/generated/open_webui_tool_assets.c: schemas/tools.json $(OPEN_WEBUI)/tools/adaptation.json
$(BUILD)/generated/open_webui_program_assets.c: $(call files,$(OPEN_WEBUI)/programs)
$(BUILD)/generated/open_webui_%_assets.c: ops/embed
	@mkdir -p $(@D)
	@ops/embed open_webui_$*_assets $(foreach file,$(filter-out $<,$^),$(notdir $(file))=$(file)) >$@
