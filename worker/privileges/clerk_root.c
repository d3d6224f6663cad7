#include "worker/privileges/clerk_root.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "common/base/converter.h"
#include "common/base/digest.h"
#include "common/base/privileges.h"

#ifdef __SANITIZE_ADDRESS__
#include <pthread.h>
#include <sanitizer/common_interface_defs.h>
#include <sanitizer/lsan_interface.h>

static pthread_barrier_t meeting;

/* A root folder, capabilities and a filter are each a thread's own, so this one keeps /proc. */
static void *look_for_leaks(void *unused)
{
    if (unshare(CLONE_FS) < 0)
        abort();
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    __lsan_do_leak_check();
    pthread_barrier_wait(&meeting);
    for (;;)
        pause();
}

static void prepare_sanitizer(void)
{
    char name[256];
    pthread_t thread;
    __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name, sizeof name);
    pthread_barrier_init(&meeting, NULL, 2);
    if (pthread_create(&thread, NULL, look_for_leaks, NULL) != 0)
        abort();
    pthread_barrier_wait(&meeting);
}

void clerk_root_finish(void)
{
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}
#else
static void prepare_sanitizer(void)
{
}

void clerk_root_finish(void)
{
}
#endif

static int note_module_pattern(struct dl_phdr_info *library, size_t size, void *pattern)
{
    const char *name = strrchr(library->dlpi_name, '/');
    if (!same(name, "/CP1252.so"))
        return 0;
    *(char **)pattern =
        must_format("%.*s/*.so", (int)(name - library->dlpi_name), library->dlpi_name);
    return 1;
}

/*
 * iconv opens a module for each encoding, and takes one that it cannot open for an unknown
 * encoding. It reads no file for a module that is loaded already. One that it has loaded itself
 * shows where they are.
 */
static int load_encodings(struct fault *fault)
{
    AUTO_CONVERTER struct converter sample = {0};
    AUTO_FREE char *pattern = NULL;
    glob_t modules;
    if (converter_open(&sample, "UTF-8", "CP1252") < 0 ||
        !dl_iterate_phdr(note_module_pattern, &pattern) ||
        glob(pattern, GLOB_ERR | GLOB_NOSORT, NULL, &modules) != 0)
        return FAULT(fault, NULL, "cannot find the C library's iconv modules (gconv/CP1252.so)");
    int verdict = 0;
    for (size_t i = 0; verdict == 0 && i < modules.gl_pathc; i++)
        if (!dlopen(modules.gl_pathv[i], RTLD_LAZY))
            verdict = FAULT(fault, NULL, "cannot load an iconv module: %s", dlerror());
    globfree(&modules);
    return verdict;
}

/* Without capabilities, this also limits the descriptors that all of root's processes are sending.
 */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int clerk_root_enter(int store, const char *path, struct fault *fault)
{
    char hash[DIGEST_SIZE];
    int loaded = load_encodings(fault);
    /* The first hash reads OpenSSL's configuration, and loads the providers that it names. */
    digest_bytes("", 0, hash);
    tzset();
    raise_descriptor_limit();
    prepare_sanitizer();
    if (loaded < 0)
        return -1;
    if (unshare(CLONE_NEWNET) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot make a network namespace");
    if (fchdir(store) < 0 || chroot(".") < 0)
        return FAULT_ERRNO(fault, "storage", "cannot make the store %s its root folder", path);
    if (privileges_keep(0, 0, fault) < 0)
        return -1;
    if (faccessat(store, "conversations", R_OK | X_OK, AT_EACCESS) < 0)
        return FAULT_ERRNO(fault, "storage", "without capabilities, root cannot use the store %s",
                           path);
    return 0;
}
