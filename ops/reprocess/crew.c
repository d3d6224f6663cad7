#include "ops/reprocess/crew.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/io.h"
#include "common/json.h"
#include "ops/reprocess/visit.h"

enum { READ_BYTES = 65536 };

struct member {
    pid_t pid;
    struct buffer unread;
};

struct crew {
    const struct campaign *campaign;
    const struct value *pending;
    atomic_size_t *next; /* an index into `pending`, in shared memory */
    struct member *members;
    struct pollfd *pipes;
    size_t size;
    crew_receiver *receive;
    void *context;
};

static void visit_one(const struct crew *crew, struct visit *visit, size_t index)
{
    const struct method *method = crew->campaign->method;
    const char *tenant = visit->client->tenant = value_str(value_at(crew->pending, index));
    visit->conversation = value_key_at(crew->pending, index);
    visit->line = value_new(visit->arena, VALUE_MAP);
    value_set_str(visit->line, "conversation", visit->conversation);
    value_set_str(visit->line, "tenant", tenant);
    method->begin(visit->line);
    if (!tenant)
        value_set_str(visit->line, "trouble", "no conversation of this name is stored");
    else if (method->perform(visit) < 0)
        value_set_str(visit->line, "trouble", visit->fault.message);
}

static void serve(const struct crew *crew, int out)
{
    const struct campaign *campaign = crew->campaign;
    AUTO_CLIENT struct client client = {0};
    client_open(&client, &campaign->line);
    client_set_patience(&client, &campaign->line, campaign->wait_s);
    char token[TOKEN_SIZE];
    digest_token(token);
    AUTO_FREE char *stream = must_format("reprocess-%s", token);
    for (size_t index; (index = atomic_fetch_add(crew->next, 1)) < crew->pending->size;) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer text = {0};
        struct visit visit = {campaign, &client, stream, .arena = &arena};
        visit_one(crew, &visit, index);
        if (visit.hopeless)
            atomic_store(crew->next, crew->pending->size);
        json_encode(&text, visit.line);
        buffer_add_text(&text, "\n");
        if (io_write_all(out, text.data, text.size) < 0)
            return;
    }
}

static int hire(struct crew *crew, struct fault *fault)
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
            serve(crew, out);
        _exit(0);
    }
    crew->members[crew->size].pid = pid;
    crew->pipes[crew->size++] = (struct pollfd){take_fd(&in), POLLIN};
    return 0;
}

static int hear(struct crew *crew, size_t index, struct fault *fault)
{
    struct buffer *unread = &crew->members[index].unread;
    ssize_t got = read(crew->pipes[index].fd, buffer_reserve(unread, READ_BYTES), READ_BYTES);
    if (got <= 0) {
        close_fd(&crew->pipes[index].fd);
        return 0;
    }
    buffer_grew(unread, (size_t)got);
    for (const char *end; (end = memchr(unread->data, '\n', unread->size));) {
        AUTO_ARENA struct arena arena = {0};
        size_t size = (size_t)(end - unread->data);
        const struct value *line = json_decode(&arena, unread->data, size, fault);
        if (!line || crew->receive(crew->context, line, fault) < 0)
            return -1;
        buffer_drop_front(unread, size + 1);
    }
    return 0;
}

static int listen_to_all(struct crew *crew, struct fault *fault)
{
    for (size_t open = crew->size; open;) {
        if (poll(crew->pipes, crew->size, -1) < 0) {
            if (errno == EINTR)
                continue;
            return FAULT_ERRNO(fault, NULL, "cannot wait for the child processes");
        }
        for (size_t i = 0; i < crew->size; i++) {
            if (!crew->pipes[i].revents)
                continue;
            if (hear(crew, i, fault) < 0)
                return -1;
            open -= crew->pipes[i].fd < 0;
        }
    }
    return 0;
}

static void dismiss(struct crew *crew)
{
    for (size_t i = 0; i < crew->size; i++) {
        kill(crew->members[i].pid, SIGTERM);
        close_fd(&crew->pipes[i].fd);
        buffer_free(&crew->members[i].unread);
    }
    for (size_t i = 0; i < crew->size; i++)
        waitpid(crew->members[i].pid, NULL, 0);
    munmap(crew->next, sizeof *crew->next);
}

int crew_run(const struct campaign *campaign, const struct value *pending, crew_receiver *receive,
             void *context, struct fault *fault)
{
    size_t wanted = (size_t)min_of(campaign->parallel, (int64_t)pending->size);
    struct crew crew = {
        .campaign = campaign,
        .pending = pending,
        .next = mmap(NULL, sizeof *crew.next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                     -1, 0),
        .members = arena_alloc(campaign->arena, wanted * sizeof *crew.members),
        .pipes = arena_alloc(campaign->arena, wanted * sizeof *crew.pipes),
        .receive = receive,
        .context = context,
    };
    if (crew.next == MAP_FAILED)
        return FAULT_ERRNO(fault, NULL, "cannot map shared memory");
    int verdict = 0;
    while (verdict == 0 && crew.size < wanted)
        verdict = hire(&crew, fault);
    if (verdict == 0)
        verdict = listen_to_all(&crew, fault);
    dismiss(&crew);
    return verdict;
}
