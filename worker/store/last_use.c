#include "worker/store/last_use.h"

#include <sys/stat.h>

static int set_time(const struct conversation *conversation, const struct timespec *times,
                    struct fault *fault)
{
    if (conversation->dir >= 0 && futimens(conversation->dir, times) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot note the conversation's use");
    return 0;
}

static int64_t noted_ms(const struct conversation *conversation, struct fault *fault)
{
    struct stat status;
    if (fstat(conversation->dir, &status) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot tell when the conversation was last used");
    return max_of(status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000, 0);
}

int last_use_note(const struct conversation *conversation, struct fault *fault)
{
    return set_time(conversation, NULL, fault);
}

int last_use_extend(const struct conversation *conversation, int64_t ahead_ms, struct fault *fault)
{
    int64_t noted = noted_ms(conversation, fault), until = wall_ms() + ahead_ms;
    if (noted < 0 || noted >= until)
        return noted < 0 ? -1 : 0;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {until / 1000, until % 1000 * 1000000}};
    return set_time(conversation, times, fault);
}

int64_t last_use_ms(const struct conversation *conversation, struct fault *fault)
{
    return min_of(noted_ms(conversation, fault), wall_ms());
}

int last_use_has_lapsed(const struct conversation *conversation, int64_t ago_ms,
                        struct fault *fault)
{
    if (!conversation->state.ttl_s)
        return 0;
    int64_t noted = noted_ms(conversation, fault);
    return noted < 0 ? -1 : (wall_ms() - ago_ms - noted) / 1000 >= conversation->state.ttl_s;
}
