#include "ops/command/gateway/e2b/times.h"

#include <ctype.h>
#include <time.h>

#define TO_SECONDS "%Y-%m-%dT%H:%M:%S"

const char *times_write(struct arena *arena, int64_t ms)
{
    time_t seconds = ms / 1000;
    struct tm parts = {0};
    char text[64];
    gmtime_r(&seconds, &parts);
    strftime(text, sizeof text, TO_SECONDS, &parts);
    return arena_printf(arena, "%s.%03dZ", text, (int)(ms % 1000));
}

bool times_read(const char *text, int64_t *ms)
{
    struct tm parts = {0}, zone = {0};
    const char *rest = strptime(text, TO_SECONDS, &parts);
    if (!rest)
        return false;
    int64_t fraction = 0;
    if (*rest == '.')
        for (int64_t worth = 100; isdigit((unsigned char)*++rest); worth /= 10)
            fraction += (*rest - '0') * worth;
    rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return false;
    *ms = ((int64_t)timegm(&parts) - zone.tm_gmtoff) * 1000 + fraction;
    return true;
}
