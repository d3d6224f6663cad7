#include "worker/cell/gvisor/users.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"

static int map_users(pid_t holder, uid_t guest_uid, uid_t host_uid)
{
    static const char *const maps[] = {"uid_map", "gid_map"};
    AUTO_FREE char *path = must_format("/proc/%d", holder);
    AUTO_CLOSE int dir = io_open_dir(AT_FDCWD, path);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        if (io_put(dir, maps[i], "0 %u 1\n%u %u 1\n", host_uid + USERS_ROOT_OFFSET, guest_uid,
                   host_uid) < 0)
            return -1;
    return openat(dir, "ns/user", O_RDONLY | O_CLOEXEC);
}

int users_make_namespace(uid_t guest_uid, uid_t host_uid, struct fault *fault)
{
    /* A namespace can be mapped and opened only through a process that is in it. */
    pid_t holder = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
    if (holder == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
        _exit(0);
    }
    if (holder < 0)
        return FAULT_ERRNO(fault, "sandbox", "isolation=gvisor cannot make a user namespace");
    int users = map_users(holder, guest_uid, host_uid);
    if (users < 0)
        users = FAULT_ERRNO(fault, "sandbox", "isolation=gvisor cannot map the user ids %u and %u",
                            host_uid, host_uid + USERS_ROOT_OFFSET);
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
    return users;
}

/* Ids change through system calls, for the reason that confine.c gives. */
int users_enter_namespace(int users)
{
    if (syscall(SYS_setgroups, 0, NULL) < 0 || setns(users, CLONE_NEWUSER) < 0 ||
        syscall(SYS_setresgid, 0, 0, 0) < 0 || syscall(SYS_setresuid, 0, 0, 0) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -1;
    return prctl(PR_SET_PDEATHSIG, SIGKILL);
}
