# The container and its tests; see ops/docs/containers.md. The top Makefile includes this file.
.PHONY: container test-container test-container-guest

container:
	@ops/setup --no-tests
	@ops/setup --packages openssl
	@ops/container/build $(BUILD)

test-container: setup container $(BUILD)/kubernetes-validate
	@ops/setup --packages docker-compose podman runc
	@$(BUILD_ALL) all
	@mkdir -p $(BUILD)/tests
	SANDPOOL_BUILD=$(BUILD) tests/run --timeout 1200 $(or $(TESTS),tests/container)

test-container-guest: setup container
	@ops/setup --packages podman runc
	@$(BUILD_ALL) all
	SANDPOOL_BUILD=$(BUILD) tests/guest/run container

$(BUILD)/kubernetes-validate: tests/container/requirements.txt | setup
	@rm -rf $@
	build/venv/bin/pip install --quiet --disable-pip-version-check --no-deps --target $@ -r $<
