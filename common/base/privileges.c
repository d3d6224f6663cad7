#include "common/base/privileges.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/io.h"

enum { NOGROUP = 65534, WORD_BITS = 32 };

static int narrow_bounding_set(uint64_t kept)
{
    int has;
    for (unsigned long number = 0; (has = prctl(PR_CAPBSET_READ, number)) >= 0; number++)
        if (has && !(kept >> number & 1) && prctl(PR_CAPBSET_DROP, number) < 0)
            return -1;
    return errno == EINVAL ? prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) : -1;
}

/* Emptying the inheritable set empties the ambient set too. */
static int narrow_own_sets(uint64_t kept)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct words[2] = {0};
    if (syscall(SYS_capget, &header, words) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        uint32_t left = words[i].permitted & (uint32_t)(kept >> (i * WORD_BITS));
        words[i] = (struct __user_cap_data_struct){.effective = left, .permitted = left};
    }
    return (int)syscall(SYS_capset, &header, words);
}

int privileges_keep(uint64_t held, uint64_t passed_on, struct fault *fault)
{
    if (narrow_bounding_set(passed_on) < 0 || narrow_own_sets(held) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot give up capabilities, which takes CAP_SETPCAP");
    return 0;
}

int privileges_become(uid_t user, struct fault *fault)
{
    int death_signal = 0;
    pid_t parent = getppid();
    prctl(PR_GET_PDEATHSIG, &death_signal);
    if (privileges_forbid_core_dumps(fault) < 0 ||
        privileges_keep(CAPABILITY(SETUID) | CAPABILITY(SETGID), 0, fault) < 0)
        return -1;
    if (setgroups(0, NULL) < 0 || setresgid(NOGROUP, NOGROUP, NOGROUP) < 0 ||
        setresuid(user, user, user) < 0 || narrow_own_sets(0) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot become the user %u", user);
    /* A change of ids cancels the signal that the parent's death sends. */
    if (death_signal && (prctl(PR_SET_PDEATHSIG, death_signal) < 0 || getppid() != parent))
        return FAULT(fault, NULL, "the process that started this one has ended");
    return 0;
}

/* One byte is too little for a file, and is the only limit that stops a dump to a pipe. */
int privileges_forbid_core_dumps(struct fault *fault)
{
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) == 0)
        return 0;
    /* So the hard limit is 0, which stops a file. */
    AUTO_BUFFER struct buffer pattern = {0};
    if (io_read_file(AT_FDCWD, "/proc/sys/kernel/core_pattern", &pattern, KB) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read kernel.core_pattern");
    if (*buffer_text(&pattern) != '|')
        return 0;
    return FAULT(fault, NULL,
                 "a crash would start the helper in kernel.core_pattern, because the hard limit on "
                 "core files is 0 and cannot be raised to 1; start this with a limit of 1 or more");
}
