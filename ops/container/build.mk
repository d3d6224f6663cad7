# The container; see ops/docs/containers.md. The top Makefile includes this file.
.PHONY: container

container:
	@ops/setup --no-tests
	@ops/setup --packages openssl
	@ops/container/build $(BUILD)
