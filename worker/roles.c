#include "worker/roles.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/io.h"
#include "common/log.h"
#include "common/options.h"
#include "worker/cell/template.h"
#include "worker/operations/task.h"
#include "worker/runtimes/image.h"
#include "worker/store/sweep.h"

static void tell_node(const char *kind, const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *head = link_head(&arena, kind);
    value_set_str(head, "message", text);
    link_send(POST_LINK_FD, head, NULL, 0);
}

/* Returns once the node has sent something. */
static void sweep_while_idle(const struct desk *desk, struct sweep *sweep)
{
    static int64_t due_ms;
    const struct settings *settings = &desk->post->settings;
    struct pollfd link = {desk->link, POLLIN};
    do {
        if (monotonic_ms() >= due_ms && !sweep_step(sweep))
            due_ms = monotonic_ms() + settings->sweep_interval_s * 1000;
    } while (poll(&link, 1, (int)min_of(max_of(due_ms - monotonic_ms(), 0), INT32_MAX)) <= 0);
}

static int serve(const struct desk *desk, struct fault *fault)
{
    static struct sweep sweep;
    sweep = (struct sweep){desk->store, &desk->post->settings};
    tell_node("ready", NULL);
    for (;;) {
        AUTO_ARENA struct arena arena = {0};
        struct message message;
        if (desk->stock && stock_tend(desk->stock, desk->link, fault) < 0)
            return -1;
        if (!desk->stock && desk->post->index == 0)
            sweep_while_idle(desk, &sweep);
        if (link_receive(desk->link, &arena, &message) < 0)
            return 0;
        /* Anything else is a cancel that came after its job had ended. */
        if (same(message.kind, "job"))
            task_perform(desk, &arena, &message);
    }
}

static int open_desk(const struct post *post, struct stock *stock, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int store = io_open_dir(AT_FDCWD, post->store);
    if (store < 0)
        return FAULT_ERRNO(fault, "storage", "cannot open the store %s", post->store);
    struct desk desk = {post, image_describe(&arena, &post->settings, fault), POST_LINK_FD, store,
                        stock};
    return desk.image ? serve(&desk, fault) : -1;
}

static int play_clerk(const struct post *post, struct fault *fault)
{
    return open_desk(post, NULL, fault);
}

static int play_worker(const struct post *post, struct fault *fault)
{
    struct stock stock;
    int verdict = stock_open(&stock, post, fault) < 0 ? -1 : open_desk(post, &stock, fault);
    stock_close(&stock);
    return verdict;
}

static int play_template(const struct post *post, struct fault *fault)
{
    /* Python takes over the link's number, and the node need not hear from it again. */
    int link = fcntl(POST_LINK_FD, F_DUPFD_CLOEXEC, POST_FIRST_TEMPLATE_FD + 1);
    template_become(post, templates_preset(post->index), fault);
    dup2(link, POST_LINK_FD);
    return -1;
}

static int receive_post(struct post *post)
{
    AUTO_ARENA struct arena arena = {0};
    struct message message;
    if (link_receive(POST_LINK_FD, &arena, &message) < 0 || message.size != sizeof *post)
        return -1;
    memcpy(post, message.body, sizeof *post);
    return 0;
}

int roles_play(const char *role)
{
    static const struct {
        const char *name;
        int (*play)(const struct post *post, struct fault *fault);
    } roles[] = {{"worker", play_worker}, {"clerk", play_clerk}, {"template", play_template}};
    static struct post post;
    struct fault fault;
    prctl(PR_SET_NAME, "sandpool-worker");
    log_init(role, LOG_LEVEL_INFO);
    /* A service manager may signal every process; the node decides when its children stop. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!same(roles[i].name, role) || receive_post(&post) < 0)
            continue;
        if (roles[i].play(&post, &fault) == 0)
            return EXIT_SUCCESS;
        tell_node("failed", fault.message);
        return EXIT_FAILURE;
    }
    fputs("sandpool-worker: only a node can use --role\n", stderr);
    return EXIT_USAGE;
}
