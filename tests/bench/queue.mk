# What the queue suite needs beside the scheduler. It extends the top Makefile.
QUEUE_CLIENTS := $(BUILD)/queue-clients

.PHONY: queue-bench
queue-bench: $(BUILD)/queue-node $(QUEUE_CLIENTS)/node_modules/.package-lock.json

$(BUILD)/queue-node: $(BUILD)/objects/tests/bench/queue_node.o $(BUILD)/libcommon.a
	@$(LINK) -o $@ $^ $(LIBRARIES)

$(QUEUE_CLIENTS)/node_modules/.package-lock.json: $(wildcard tests/bench/queue_clients/package*.json)
	@mkdir -p $(QUEUE_CLIENTS)
	@cp $^ $(QUEUE_CLIENTS)
	@cd $(QUEUE_CLIENTS) && npm ci --silent --ignore-scripts --no-audit --no-fund
