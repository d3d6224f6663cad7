/* A call of LibreChat's /exec. The parts of the input are its Authorization header and its body. */
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/protocol/job.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/http/body_json.h"
#include "ops/command/gateway/http/keys.h"
#include "ops/command/gateway/librechat/identity.h"
#include "ops/command/gateway/librechat/inputs.h"
#include "tests/fuzz/fuzz.h"

#define KEY "0123456789abcdef"
#define KEY_IN_BASE64 "MDEyMzQ1Njc4OWFiY2RlZ"

static void load_key(void)
{
    static const char line[] = KEY " acme\n";
    AUTO_CLOSE int file = memfd_create("keys", MFD_CLOEXEC);
    struct fault fault;
    REQUIRE(io_write_all(file, line, strlen(line)) == 0 && lseek(file, 0, SEEK_SET) == 0);
    REQUIRE(keys_load(file, "keys", &fault) == 1);
}

static void read_inputs(struct http_request *request, const struct value *body)
{
    AUTO_INPUTS struct inputs inputs = {0};
    if (inputs_read(request, body, &inputs) < 0) {
        fuzz_check_fault(&request->fault);
        return;
    }
    REQUIRE(table_count(&inputs.by_path) == inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        const struct input *input = &inputs.items[i];
        REQUIRE(path_is_clean(input->path) && table_get(&inputs.by_path, input->path) == input);
        REQUIRE(!input->storage.id ||
                (job_is_name(input->storage.conversation) &&
                 starts_with(input->storage.conversation, "librechat-files-")));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    if (!keys_tenant(&arena, KEY))
        load_key();
    struct span input = {(const char *)data, size};
    struct span header = fuzz_take(&input);
    const char *authorization = arena_copy(&arena, header.data, header.size);
    struct http_request request = {.arena = &arena, .headers = value_new(&arena, VALUE_MAP)};
    value_set_str(request.headers, "authorization", authorization);
    if (identity_establish(&request) < 0) {
        REQUIRE(!request.tenant && same(request.fault.code, "unauthorized"));
        return 0;
    }
    REQUIRE(strstr(authorization, KEY) || strstr(authorization, KEY_IN_BASE64));
    if (body_json_count(input.data, input.size, &request.fault) >= 0)
        read_inputs(&request, body_json_decode(&arena, input.data, input.size, &request.fault));
    return 0;
}
