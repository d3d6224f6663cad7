#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "worker/cell/confinement/fork_request.h"

static struct fork_request request;
static int pair[2];

static int connect_pair(void **state)
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair);
}

static int close_pair(void **state)
{
    close_fd(&pair[0]);
    close_fd(&pair[1]);
    return 0;
}

/* A descriptor that can be told from others after it has been passed. */
static int marked(unsigned mark)
{
    return eventfd(mark, EFD_NONBLOCK);
}

static eventfd_t mark_of(int fd)
{
    eventfd_t mark = 0;
    eventfd_read(fd, &mark);
    return mark;
}

static int lowest_free_fd(void)
{
    AUTO_CLOSE int fd = marked(0);
    return fd;
}

static void assert_refused(enum fork_word kind, int cause)
{
    int lowest = lowest_free_fd();
    assert_int_equal(fork_request_receive(pair[1], kind, &request), -1);
    assert_int_equal(errno, cause);
    assert_int_equal(lowest_free_fd(), lowest);
}

static void a_request_for_a_runner_arrives_whole(void **state)
{
    char filter[] = "sixteen bytes...";
    struct confine_policy policy = {.uid = 70001, .filter = {.data = filter, .size = 16}};
    struct confinement cell = {.policy = &policy, .cgroup = {2, {marked(20), marked(21)}}};
    for (unsigned i = 0; i < COUNT_OF(cell.fds); i++)
        cell.fds[i] = marked(10 + i);
    assert_int_equal(fork_request_send_runner(pair[0], &cell, marked(1)), 0);

    int lowest = lowest_free_fd();
    assert_int_equal(fork_request_receive(pair[1], FORK_INTO_CELL, &request), 0);
    assert_int_equal(request.cell.policy->uid, 70001);
    assert_int_equal(request.cell.policy->filter.size, 16);
    assert_memory_equal(request.cell.policy->filter.data, filter, 16);
    assert_int_equal(mark_of(request.cell.init), 1);
    for (unsigned i = 0; i < COUNT_OF(cell.fds); i++)
        assert_int_equal(mark_of(request.cell.fds[i]), 10 + i);
    assert_int_equal(request.cell.cgroup.count, 2);
    assert_int_equal(mark_of(request.cell.cgroup.fds[1]), 21);

    int last = request.cell.cgroup.fds[1];
    fork_request_close(&request);
    for (int fd = lowest; fd <= last; fd++)
        assert_int_equal(fcntl(fd, F_GETFD), -1);
}

static void anything_else_is_refused_and_leaves_nothing_open(void **state)
{
    struct confine_policy policy = {.slot = {1, {marked(2)}}};
    assert_int_equal(fork_request_send_fork(pair[0], &policy, marked(1)), 0);
    assert_refused(FORK_INTO_CELL, EBADMSG);
    assert_int_equal(send(pair[0], "F", 1, 0), 1);
    assert_refused(FORK_FOR_WORKER, EBADMSG);
    static char too_long[sizeof request.filter + 1];
    policy.filter = (struct buffer){.data = too_long, .size = sizeof too_long};
    struct confinement cell = {.policy = &policy};
    assert_int_equal(fork_request_send_runner(pair[0], &cell, marked(1)), 0);
    assert_refused(FORK_INTO_CELL, EBADMSG);
    close_fd(&pair[0]);
    assert_refused(FORK_FOR_WORKER, EPIPE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_request_for_a_runner_arrives_whole, connect_pair,
                                        close_pair),
        cmocka_unit_test_setup_teardown(anything_else_is_refused_and_leaves_nothing_open,
                                        connect_pair, close_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
