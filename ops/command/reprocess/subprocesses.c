#include "ops/command/reprocess/subprocesses.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/json.h"
#include "ops/command/reprocess/visit.h"

enum { READ_BYTES = 65536 };

struct member {
    pid_t pid;
    struct buffer unread;
};

struct subprocesses {
    const struct bulk *bulk;
    const struct value *pending;
    atomic_size_t *next; /* an index into `pending`, in shared memory */
    struct member *members;
    struct pollfd *pipes;
    size_t size;
    subprocesses_receiver *receive;
    void *context;
};

static void visit_one(const struct subprocesses *subprocesses, struct visit *visit, size_t index)
{
    const struct method *method = subprocesses->bulk->method;
    const char *tenant = visit->client->tenant = value_str(value_at(subprocesses->pending, index));
    visit->conversation = value_key_at(subprocesses->pending, index);
    visit->line = value_new(visit->arena, VALUE_MAP);
    value_set_str(visit->line, "conversation", visit->conversation);
    value_set_str(visit->line, "tenant", tenant);
    method->begin(visit->line);
    if (!tenant)
        value_set_str(visit->line, "trouble", "no conversation of this name is stored");
    else if (method->perform(visit) < 0)
        value_set_str(visit->line, "trouble", visit->fault.message);
}

static void serve(const struct subprocesses *subprocesses, int out)
{
    const struct bulk *bulk = subprocesses->bulk;
    AUTO_CLIENT struct client client = {0};
    client_open(&client, &bulk->line);
    client_set_patience(&client, &bulk->line, bulk->wait_s);
    char token[TOKEN_SIZE];
    digest_token(token);
    AUTO_FREE char *stream = must_format("reprocess-%s", token);
    for (size_t index;
         (index = atomic_fetch_add(subprocesses->next, 1)) < subprocesses->pending->size;) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer text = {0};
        struct visit visit = {bulk, &client, stream, .arena = &arena};
        visit_one(subprocesses, &visit, index);
        if (visit.hopeless)
            atomic_store(subprocesses->next, subprocesses->pending->size);
        json_encode(&text, visit.line);
        buffer_add_text(&text, "\n");
        if (io_write_all(out, text.data, text.size) < 0)
            return;
    }
}

static int hire(struct subprocesses *subprocesses, struct fault *fault)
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
            serve(subprocesses, out);
        _exit(0);
    }
    subprocesses->members[subprocesses->size].pid = pid;
    subprocesses->pipes[subprocesses->size++] = (struct pollfd){take_fd(&in), POLLIN};
    return 0;
}

static int hear(struct subprocesses *subprocesses, size_t index, struct fault *fault)
{
    struct buffer *unread = &subprocesses->members[index].unread;
    ssize_t got =
        read(subprocesses->pipes[index].fd, buffer_reserve(unread, READ_BYTES), READ_BYTES);
    if (got <= 0) {
        close_fd(&subprocesses->pipes[index].fd);
        return 0;
    }
    buffer_grew(unread, (size_t)got);
    for (const char *end; (end = memchr(unread->data, '\n', unread->size));) {
        AUTO_ARENA struct arena arena = {0};
        size_t size = (size_t)(end - unread->data);
        const struct value *line = json_decode(&arena, unread->data, size, fault);
        if (!line || subprocesses->receive(subprocesses->context, line, fault) < 0)
            return -1;
        buffer_drop_front(unread, size + 1);
    }
    return 0;
}

static int listen_to_all(struct subprocesses *subprocesses, struct fault *fault)
{
    for (size_t open = subprocesses->size; open;) {
        if (poll(subprocesses->pipes, subprocesses->size, -1) < 0) {
            if (errno == EINTR)
                continue;
            return FAULT_ERRNO(fault, NULL, "cannot wait for the child processes");
        }
        for (size_t i = 0; i < subprocesses->size; i++) {
            if (!subprocesses->pipes[i].revents)
                continue;
            if (hear(subprocesses, i, fault) < 0)
                return -1;
            open -= subprocesses->pipes[i].fd < 0;
        }
    }
    return 0;
}

static void dismiss(struct subprocesses *subprocesses)
{
    for (size_t i = 0; i < subprocesses->size; i++) {
        kill(subprocesses->members[i].pid, SIGTERM);
        close_fd(&subprocesses->pipes[i].fd);
        buffer_free(&subprocesses->members[i].unread);
    }
    for (size_t i = 0; i < subprocesses->size; i++)
        waitpid(subprocesses->members[i].pid, NULL, 0);
    munmap(subprocesses->next, sizeof *subprocesses->next);
}

int subprocesses_run(const struct bulk *bulk, const struct value *pending,
                     subprocesses_receiver *receive, void *context, struct fault *fault)
{
    size_t wanted = (size_t)min_of(bulk->parallel, (int64_t)pending->size);
    struct subprocesses subprocesses = {
        .bulk = bulk,
        .pending = pending,
        .next = mmap(NULL, sizeof *subprocesses.next, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0),
        .members = arena_alloc(bulk->arena, wanted * sizeof *subprocesses.members),
        .pipes = arena_alloc(bulk->arena, wanted * sizeof *subprocesses.pipes),
        .receive = receive,
        .context = context,
    };
    if (subprocesses.next == MAP_FAILED)
        return FAULT_ERRNO(fault, NULL, "cannot map shared memory");
    int verdict = 0;
    while (verdict == 0 && subprocesses.size < wanted)
        verdict = hire(&subprocesses, fault);
    if (verdict == 0)
        verdict = listen_to_all(&subprocesses, fault);
    dismiss(&subprocesses);
    return verdict;
}
