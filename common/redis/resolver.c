/*
 * Each look-up is a call of getaddrinfo in a thread that shares nothing but a socket with the loop.
 * getaddrinfo_a would do, but that it cannot be abandoned and it unblocks signals to notify.
 */
#include "common/redis/resolver.h"

#include <bsd/string.h>
#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

struct name_question {
    struct endpoint endpoint;
    int socket;
};

struct answer {
    int status, error; /* of getaddrinfo, and the errno behind EAI_SYSTEM */
    struct host_addresses addresses;
};

int host_addresses_find(const struct host_addresses *addresses, const char *address)
{
    for (int i = 0; i < addresses->count; i++)
        if (same(addresses->items[i], address))
            return i;
    return -1;
}

static struct answer look_up(const char *host, int flags)
{
    struct addrinfo hints = {.ai_flags = flags, .ai_socktype = SOCK_STREAM}, *list;
    struct answer answer = {.status = getaddrinfo(host, NULL, &hints, &list)};
    answer.error = errno;
    if (answer.status)
        return answer;
    struct host_addresses *found = &answer.addresses;
    for (const struct addrinfo *each = list; each && found->count < RESOLVER_MAX_ADDRESSES;
         each = each->ai_next) {
        char *text = found->items[found->count];
        if (getnameinfo(each->ai_addr, each->ai_addrlen, text, RESOLVER_ADDRESS_SIZE, NULL, 0,
                        NI_NUMERICHOST) == 0 &&
            host_addresses_find(found, text) < 0)
            found->count++;
    }
    freeaddrinfo(list);
    answer.status = found->count ? 0 : EAI_NODATA;
    return answer;
}

static void *answer_question(void *data)
{
    AUTO_FREE struct name_question *question = data;
    AUTO_CLOSE int fd = question->socket;
    struct answer answer = look_up(question->endpoint.host, 0);
    send(fd, &answer, sizeof answer, MSG_NOSIGNAL);
    return NULL;
}

static void stop_listening(struct resolver *resolver, struct ev_loop *loop)
{
    AUTO_CLOSE int fd = ev_is_active(&resolver->answer) ? resolver->answer.fd : -1;
    ev_io_stop(loop, &resolver->answer);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct resolver *resolver = watcher->data;
    struct answer answer = {.status = EAI_AGAIN};
    if (ev_is_active(watcher) && recv(watcher->fd, &answer, sizeof answer, MSG_DONTWAIT) < 0 &&
        errno == EAGAIN)
        return;
    stop_listening(resolver, loop);
    const char *failure = NULL;
    if (answer.status) {
        failure =
            answer.status == EAI_SYSTEM ? strerror(answer.error) : gai_strerror(answer.status);
    } else {
        resolver->known = answer.addresses;
    }
    resolver->on_answer(resolver->context, resolver, failure);
}

/* Returns the socket on which the answer will come, or -1. Signals stay with the other threads. */
static int start_thread(const char *host)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    struct name_question *question = must_alloc(sizeof *question);
    strlcpy(question->endpoint.host, host, sizeof question->endpoint.host);
    question->socket = pair[1];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, answer_question, question) == 0) {
        pthread_detach(thread);
    } else {
        close_fd(&question->socket);
        free(question);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pair[0];
}

bool resolver_refresh(struct resolver *resolver, struct ev_loop *loop, const char *host)
{
    struct answer numeric = look_up(host, AI_NUMERICHOST);
    if (numeric.status == 0) {
        resolver->known = numeric.addresses;
        return true;
    }
    if (ev_is_active(&resolver->answer) || ev_is_pending(&resolver->answer))
        return false;
    int fd = start_thread(host);
    ev_io_init(&resolver->answer, on_readable, fd, EV_READ);
    resolver->answer.data = resolver;
    if (fd >= 0)
        ev_io_start(loop, &resolver->answer);
    else
        ev_feed_event(loop, &resolver->answer, EV_READ);
    return false;
}

void resolver_clear(struct resolver *resolver, struct ev_loop *loop)
{
    stop_listening(resolver, loop);
    resolver->known.count = 0;
}
