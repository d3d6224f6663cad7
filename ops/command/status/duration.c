#include "ops/command/status/duration.h"

#include <inttypes.h>
#include <time.h>

const char *duration_text(struct arena *arena, int64_t ms)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"d", 86400000}, {"h", 3600000}, {"min", 60000}, {"s", 1000}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        int64_t whole = ms / units[i].ms, scale = whole < 10 ? 100 : whole < 100 ? 10 : 1;
        int64_t parts = ms % units[i].ms * scale / units[i].ms;
        if (whole >= 2)
            return arena_printf(arena, "%g %s", (double)whole + (double)parts / (double)scale,
                                units[i].name);
    }
    return arena_printf(arena, "%" PRId64 " ms", max_of(ms, 0));
}

const char *duration_since(struct arena *arena, int64_t time_ms, int64_t now_ms)
{
    char clock[32] = "";
    struct tm local;
    if (localtime_r(&(time_t){time_ms / 1000}, &local))
        strftime(clock, sizeof clock, "%H:%M:%S %Z", &local);
    return arena_printf(arena, "%s, %s ago", clock, duration_text(arena, now_ms - time_ms));
}
