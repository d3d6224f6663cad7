#include "ops/command/monitoring/access.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/io.h"

enum { LOOPBACK_NETWORK = 127 };

int access_load_token(struct access *access, const char *file, struct fault *fault)
{
    AUTO_BUFFER struct buffer content = {0};
    if (file && io_read_file(AT_FDCWD, file, &content, 4 * KB) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read the token in %s", file);
    const char *token = file ? buffer_text(&content) : getenv(ACCESS_TOKEN_VARIABLE);
    if (!token)
        return 0;
    size_t size = strcspn(token, "\r\n");
    if (size == 0)
        return FAULT(fault, NULL, "the token in %s is empty", file ? file : ACCESS_TOKEN_VARIABLE);
    digest_bytes(token, size, access->token_digest);
    return 0;
}

bool access_token_matches(const struct access *access, const char *offered)
{
    if (!offered)
        return false;
    char digest[DIGEST_SIZE];
    digest_bytes(offered, strlen(offered), digest);
    return CRYPTO_memcmp(digest, access->token_digest, DIGEST_SIZE) == 0;
}

/* Copies the host out of HOST or [HOST], and returns what follows it; NULL if there is none. */
static const char *split_host(const char *text, char *host, size_t room)
{
    bool bracketed = *text == '[';
    text += bracketed;
    size_t size = strcspn(text, bracketed ? "]" : ":");
    if (size == 0 || size >= room || (bracketed && !text[size]))
        return NULL;
    snprintf(host, room, "%.*s", (int)size, text);
    return text + size + bracketed;
}

static bool is_loopback(const char *numeric)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, numeric, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == LOOPBACK_NETWORK;
    return inet_pton(AF_INET6, numeric, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six);
}

bool access_host_is_local(const struct access *access, const char *header)
{
    char host[sizeof access->host];
    return !header || (split_host(header, host, sizeof host) &&
                       (is_loopback(host) || strcasecmp(host, "localhost") == 0 ||
                        strcasecmp(host, access->host) == 0));
}

static int listen_on(struct access *access, const struct addrinfo *place, const char *address,
                     struct fault *fault)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(place->ai_addr, place->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    if (!access->is_guarded && !*access->token_digest && !is_loopback(host))
        return FAULT(fault, NULL,
                     "%s is not a loopback address, so it needs a token: set " ACCESS_TOKEN_VARIABLE
                     ", or give a dashboard --token-file",
                     address);
    AUTO_CLOSE int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, place->ai_addr, place->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &size) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot listen on %s", address);
    getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    bool six = place->ai_family == AF_INET6;
    snprintf(access->url, sizeof access->url, "http://%s%s%s:%s/", six ? "[" : "", host,
             six ? "]" : "", port);
    return take_fd(&fd);
}

int access_listen(struct access *access, const char *address, struct fault *fault)
{
    const char *rest = split_host(address, access->host, sizeof access->host);
    int64_t port;
    if (!rest || *rest != ':' || !parse_int(rest + 1, &port) || port < 0 || port > UINT16_MAX)
        return FAULT(fault, NULL,
                     "an address must be HOST:PORT, such as 127.0.0.1:9180, not \"%s\"", address);
    struct addrinfo *places, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int error = getaddrinfo(access->host, rest + 1, &hints, &places);
    if (error)
        return FAULT(fault, NULL, "cannot find %s: %s", access->host, gai_strerror(error));
    int fd = -1;
    for (const struct addrinfo *place = places; place && fd < 0; place = place->ai_next)
        fd = listen_on(access, place, address, fault);
    freeaddrinfo(places);
    return fd;
}
