#include "worker/node/carrier.h"

#include "common/redis/scripts.h"

/* An operator can lower Redis's limits at any time. */
enum { READABLE_MS = 60000 };

static void on_checked(void *context, const struct value *reply)
{
    struct carrier *carrier = context;
    carrier->state = reply ? CARRIER_CLEAR : CARRIER_IDLE;
    if (reply && !carrier->closed)
        carrier->on_ready(carrier->context);
    if (carrier->state == CARRIER_CLEAR)
        carrier->state = CARRIER_IDLE;
}

struct redis *carrier_claim(struct carrier *carrier, struct redis *usual)
{
    if (!carrier->own)
        return redis_is_up(usual) ? usual : NULL;
    if (!redis_is_up(carrier->own))
        return NULL;
    if (carrier->state == CARRIER_CLEAR) {
        carrier->state = CARRIER_BUSY;
        return carrier->own;
    }
    /* The answer also means that a run's earlier events are published before its result. */
    struct command ping = {0};
    command_add(&ping, "PING");
    if (carrier->state == CARRIER_IDLE && redis_send(usual, &ping, on_checked, carrier))
        carrier->state = CARRIER_CHECKING;
    return NULL;
}

static void on_up(void *context)
{
    struct carrier *carrier = context;
    scripts_load(carrier->own);
    carrier->on_ready(carrier->context);
}

void carrier_release(struct carrier *carrier, const struct redis *used, bool lost)
{
    if (used == carrier->own)
        carrier->state = CARRIER_IDLE;
    if (lost)
        carrier->readable_bytes = 0;
    struct redis_owner owner = {on_up, NULL, carrier, redis_silence_ms(carrier->lease_ms)};
    if (lost && !carrier->own && !carrier->closed)
        carrier->own = redis_open(carrier->loop, carrier->address, &owner);
}

bool carrier_is_readable(const struct carrier *carrier, int64_t bytes)
{
    return bytes <= carrier->readable_bytes && monotonic_ms() < carrier->readable_until_ms;
}

void carrier_note_readable(struct carrier *carrier, int64_t bytes)
{
    carrier->readable_bytes = bytes;
    carrier->readable_until_ms = monotonic_ms() + READABLE_MS;
}

void carrier_close(struct carrier *carrier)
{
    carrier->closed = true;
    redis_close(carrier->own);
    carrier->own = NULL;
}
