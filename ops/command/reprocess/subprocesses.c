#include "ops/command/reprocess/subprocesses.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/io.h"
#include "common/base/json.h"
#include "common/base/table.h"
#include "ops/command/terminal/connect.h"

enum { READ_BYTES = 65536 };

struct subprocess {
    pid_t pid;
    struct buffer unread;
};

struct subprocesses {
    const struct bulk *bulk;
    const struct method *method;
    const struct value *pending;
    atomic_size_t *next; /* an index into `pending`, in shared memory */
    struct subprocess *children;
    struct pollfd *pipes;
    size_t size;
    subprocesses_receiver *receive;
    void *context;
};

/* `known` has the limits of the tenants that this process has met, by name. */
static int find_limits(struct visit *visit, struct table *known)
{
    const char *tenant = visit->client->tenant;
    if (!table_get(known, tenant)) {
        const struct value *job = visit_new_job(visit, visit->arena, "capabilities");
        const struct value *result = visit_require(visit, visit->arena, job);
        if (!result)
            return -1;
        struct value *copy = value_new(visit->bulk->arena, VALUE_MAP);
        const struct value *limits = value_get(result, "limits");
        for (size_t i = 0; i < value_count(limits); i++)
            value_set_int(copy, value_key_at(limits, i), value_int(value_at(limits, i), 0));
        table_put(known, tenant, copy);
    }
    visit->limits = table_get(known, tenant);
    return 0;
}

static void visit_one(const struct subprocesses *group, struct visit *visit, size_t index,
                      struct table *known_limits)
{
    const struct method *method = group->method;
    const char *tenant = visit->client->tenant = value_str(value_at(group->pending, index));
    visit->conversation = value_key_at(group->pending, index);
    visit->line = value_new(visit->arena, VALUE_MAP);
    value_set_str(visit->line, "conversation", visit->conversation);
    value_set_str(visit->line, "tenant", tenant);
    method->begin(visit->line);
    if (!tenant)
        value_set_str(visit->line, "trouble", "no conversation of this name is stored");
    else if (find_limits(visit, known_limits) < 0 || method->perform(visit) < 0)
        value_set_str(visit->line, "trouble", visit->fault.message);
}

static void serve(const struct subprocesses *group, int out)
{
    const struct bulk *bulk = group->bulk;
    AUTO_CLIENT struct client client = {0};
    connect_client(&client, &bulk->line, bulk->wait_s);
    char token[TOKEN_SIZE];
    digest_token(token);
    AUTO_FREE char *stream = must_format("reprocess-%s", token);
    AUTO_TABLE struct table known_limits = {0};
    for (size_t index; (index = atomic_fetch_add(group->next, 1)) < group->pending->size;) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer text = {0};
        struct visit visit = {bulk, &client, stream, .arena = &arena};
        visit_one(group, &visit, index, &known_limits);
        if (visit.hopeless)
            atomic_store(group->next, group->pending->size);
        json_encode(&text, visit.line);
        buffer_add_text(&text, "\n");
        if (io_write_all(out, text.data, text.size) < 0)
            return;
    }
}

static int start_child(struct subprocesses *group, struct fault *fault)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot make a pipe");
    AUTO_CLOSE int in = ends[0], out = ends[1];
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return FAULT_ERRNO(fault, NULL, "cannot start a process");
    if (pid == 0) {
        close_fd(&in);
        signal(SIGTERM, SIG_DFL);
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent)
            serve(group, out);
        _exit(0);
    }
    group->children[group->size].pid = pid;
    group->pipes[group->size++] = (struct pollfd){take_fd(&in), POLLIN};
    return 0;
}

static int read_lines(struct subprocesses *group, size_t index, struct fault *fault)
{
    struct buffer *unread = &group->children[index].unread;
    ssize_t got = read(group->pipes[index].fd, buffer_reserve(unread, READ_BYTES), READ_BYTES);
    if (got <= 0) {
        close_fd(&group->pipes[index].fd);
        return 0;
    }
    buffer_grew(unread, (size_t)got);
    for (const char *end; (end = memchr(unread->data, '\n', unread->size));) {
        AUTO_ARENA struct arena arena = {0};
        size_t size = (size_t)(end - unread->data);
        const struct value *line = json_decode(&arena, unread->data, size, fault);
        if (!line || group->receive(group->context, line, fault) < 0)
            return -1;
        buffer_drop_front(unread, size + 1);
    }
    return 0;
}

static int read_until_done(struct subprocesses *group, struct fault *fault)
{
    for (size_t open = group->size; open;) {
        if (poll(group->pipes, group->size, -1) < 0) {
            if (errno == EINTR)
                continue;
            return FAULT_ERRNO(fault, NULL, "cannot wait for the child processes");
        }
        for (size_t i = 0; i < group->size; i++) {
            if (!group->pipes[i].revents)
                continue;
            if (read_lines(group, i, fault) < 0)
                return -1;
            open -= group->pipes[i].fd < 0;
        }
    }
    return 0;
}

static void stop_children(struct subprocesses *group)
{
    for (size_t i = 0; i < group->size; i++) {
        kill(group->children[i].pid, SIGTERM);
        close_fd(&group->pipes[i].fd);
        buffer_free(&group->children[i].unread);
    }
    for (size_t i = 0; i < group->size; i++)
        waitpid(group->children[i].pid, NULL, 0);
    munmap(group->next, sizeof *group->next);
}

int subprocesses_run(const struct bulk *bulk, const struct method *method,
                     const struct value *pending, subprocesses_receiver *receive, void *context,
                     struct fault *fault)
{
    size_t wanted = (size_t)min_of(bulk->parallel, (int64_t)pending->size);
    struct subprocesses group = {
        .bulk = bulk,
        .method = method,
        .pending = pending,
        .next = mmap(NULL, sizeof *group.next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                     -1, 0),
        .children = arena_alloc(bulk->arena, wanted * sizeof *group.children),
        .pipes = arena_alloc(bulk->arena, wanted * sizeof *group.pipes),
        .receive = receive,
        .context = context,
    };
    if (group.next == MAP_FAILED)
        return FAULT_ERRNO(fault, NULL, "cannot map shared memory");
    int status = 0;
    while (status == 0 && group.size < wanted)
        status = start_child(&group, fault);
    if (status == 0)
        status = read_until_done(&group, fault);
    stop_children(&group);
    return status;
}
