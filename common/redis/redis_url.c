#include "common/redis/redis_url.h"

#include <bsd/string.h>
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/encoding.h"
#include "common/base/io.h"
#include "common/redis/tls.h"

#define SCHEMES                                                                                    \
    "it must start with redis://, rediss://, redis+sentinel://, rediss+sentinel:// or unix://"

enum { REDIS_PORT = 6379, SENTINEL_PORT = 26379 };

static bool unescape(char *out, size_t room, const char *text)
{
    size_t size = 0;
    for (; *text && size + 1 < room; size++) {
        if (text[0] == '%' && isxdigit((unsigned char)text[1]) &&
            isxdigit((unsigned char)text[2])) {
            out[size] = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 3;
        } else {
            out[size] = *text++;
        }
    }
    out[size] = '\0';
    return !*text;
}

static bool read_credentials(struct redis_url *url, char *text)
{
    const char *user = strsep(&text, ":");
    return unescape(url->user, sizeof url->user, user) &&
           unescape(url->password, sizeof url->password, text ? text : "");
}

static bool read_endpoint(struct endpoint *endpoint, char *text, int64_t port)
{
    char *colon = strrchr(text, ':');
    if (colon && !strchr(colon, ']')) {
        *colon = '\0';
        if (!parse_int(colon + 1, &port) || port < 1 || port > UINT16_MAX)
            return false;
    }
    size_t size = strlen(text);
    if (size > 2 && text[0] == '[' && text[size - 1] == ']') {
        text[size - 1] = '\0';
        text++;
    }
    endpoint->port = (int)port;
    return *text && strlcpy(endpoint->host, text, sizeof endpoint->host) < sizeof endpoint->host;
}

/* Returns NULL, or what is wrong. */
static const char *read_location(struct redis_url *url, char *rest, bool sentinel)
{
    char *hosts = strsep(&rest, "/");
    for (char *host; (host = strsep(&hosts, ","));) {
        if (url->host_count == (sentinel ? REDIS_URL_MAX_HOSTS : 1))
            return "it names too many hosts";
        if (!read_endpoint(&url->hosts[url->host_count++], host,
                           sentinel ? SENTINEL_PORT : REDIS_PORT))
            return "its host or port is not valid";
    }
    if (sentinel) {
        const char *master = strsep(&rest, "/");
        if (!master || !*master || !unescape(url->master, sizeof url->master, master))
            return "it lacks the master's name, as in redis+sentinel://host:26379/mymaster";
    }
    if (rest && *rest && (!parse_int(rest, &url->database) || url->database < 0))
        return "its database is not a number";
    return NULL;
}

static const char *read_url(struct redis_url *url, char *url_text)
{
    char *rest = strstr(url_text, "://");
    if (!rest)
        return SCHEMES;
    *rest = '\0';
    rest += 3;
    bool local = same(url_text, "unix");
    char *at = local && *rest == '/' ? NULL : strrchr(rest, '@');
    if (at) {
        *at = '\0';
        if (!read_credentials(url, rest))
            return "its user or password is too long";
        rest = at + 1;
    }
    const char *query = strchr(rest, '?');
    if (query && strchr(query, '='))
        return "it has a query; write it as redis://user:password@host:port/db";
    snprintf(url->shown, sizeof url->shown, "%s://%s", url_text, rest);
    if (local) {
        bool fits =
            strlcpy(url->socket_path, rest, sizeof url->socket_path) < sizeof url->socket_path;
        return fits && *rest ? NULL : "a socket's path must have 1 to 107 bytes";
    }
    bool sentinel = same(url_text, "redis+sentinel") || same(url_text, "rediss+sentinel");
    url->uses_tls = starts_with(url_text, "rediss");
    if (!sentinel && !same(url_text, "redis") && !same(url_text, "rediss"))
        return SCHEMES;
    return read_location(url, rest, sentinel);
}

static int read_password(char out[SETTING_TEXT], const char *setting, const char *path,
                         const char *variable, struct fault *fault)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    const char *password = getenv(variable);
    if (*path) {
        if (io_read_file(AT_FDCWD, path, &bytes, 4 * KB) < 0)
            return FAULT_ERRNO(fault, NULL, "cannot read %s %s", setting, path);
        if (!encoding_decode(&text, buffer_text(&bytes), bytes.size))
            return FAULT(fault, NULL, "%s %s is not text", setting, path);
        buffer_truncate(&text, strcspn(buffer_text(&text), "\r\n"));
        password = buffer_text(&text);
    }
    if (password && strlcpy(out, password, SETTING_TEXT) >= SETTING_TEXT)
        return FAULT(fault, NULL, "the Redis password is too long");
    return 0;
}

/* Whoever names these files expects TLS, and must not get a clear connection in silence. */
static int prepare_tls(const struct redis_url *url, const struct settings *settings,
                       struct fault *fault)
{
    if (url->uses_tls)
        return tls_load(settings, fault);
    const char *needless = *settings->redis_ca_file     ? "ca"
                           : *settings->redis_cert_file ? "cert"
                           : *settings->redis_key_file  ? "key"
                                                        : NULL;
    if (needless && !*url->socket_path)
        return FAULT(fault, NULL,
                     "redis.%s_file is set, but the URL has no TLS; begin it with rediss%s://",
                     needless, *url->master ? "+sentinel" : "");
    return 0;
}

int redis_url_from_settings(struct redis_url *url, const struct settings *settings,
                            struct fault *fault)
{
    memset(url, 0, sizeof *url);
    if (!*settings->redis_url)
        return FAULT(fault, NULL, "no Redis is named; give --redis URL or set SANDPOOL_REDIS");
    AUTO_FREE char *url_text = must_copy(settings->redis_url);
    const char *flaw = read_url(url, url_text);
    if (flaw)
        return FAULT(fault, NULL, "the Redis URL cannot be used: %s", flaw);
    if (prepare_tls(url, settings, fault) < 0)
        return -1;
    if (*url->master && read_password(url->sentinel_password, "redis.sentinel_password_file",
                                      settings->redis_sentinel_password_file,
                                      "SANDPOOL_SENTINEL_PASSWORD", fault) < 0)
        return -1;
    if (*url->password)
        return 0;
    return read_password(url->password, "redis.password_file", settings->redis_password_file,
                         "SANDPOOL_REDIS_PASSWORD", fault);
}
