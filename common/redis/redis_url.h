/* Where Redis is, and how to log in to it. */
#pragma once

#include "common/config/settings.h"

enum { REDIS_URL_MAX_HOSTS = 8 };

struct endpoint {
    char host[256];
    int port;
};

struct redis_url {
    char socket_path[108];                      /* empty for TCP */
    struct endpoint hosts[REDIS_URL_MAX_HOSTS]; /* the server, or its sentinels */
    int host_count;
    char master[128]; /* the name that the sentinels know; empty without them */
    char user[256], password[SETTING_TEXT];
    char sentinel_password[SETTING_TEXT]; /* empty if the sentinels take the login above, or none */
    bool is_sentinel;                     /* the hosts themselves are spoken to, each in turn */
    bool uses_tls;                        /* to the sentinels too */
    int64_t database;
    char shown[SETTING_TEXT]; /* the URL without credentials, for messages */
};

/*
 * Reads `redis.url`. A password that the URL lacks comes from `redis.password_file`, or else from
 * SANDPOOL_REDIS_PASSWORD. The sentinels' own comes from `redis.sentinel_password_file`, or else
 * from SANDPOOL_SENTINEL_PASSWORD. No fault repeats a credential. For a URL with TLS, it also
 * reads the files that the settings name for that.
 */
int redis_url_from_settings(struct redis_url *url, const struct settings *settings,
                            struct fault *fault);
