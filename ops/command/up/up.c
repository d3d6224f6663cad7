#include "ops/command/up/up.h"

#include <errno.h>
#include <ev.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/privileges.h"
#include "common/config/options.h"
#include "common/redis/redis_url.h"
#include "ops/command/local/host.h"
#include "ops/command/local/opener.h"
#include "ops/command/terminal/terminal.h"
#include "ops/command/up/first_key.h"
#include "ops/command/up/redis_folders.h"
#include "ops/command/up/supervisor.h"

enum {
    MAX_WORKERS = 1024,
    STOP_MS = 30000,
    SOCKET_BYTES = sizeof(struct redis_url){0}.socket_path
};

/* The options that `up` hands to its gateway as they are. Without the first, there is none. */
static const struct option_spec gateway_options[] = {
    {"listen", "HOST:PORT", "also serve HTTP there, with the keys in DIR/keys"},
    {"tls-cert", "FILE", "with --listen: serve HTTPS with this certificate chain"},
    {"tls-key", "FILE", "with --listen: its private key"},
    {"max-connections", "N", "with --listen: of all clients together"},
    {"client-timeout-s", "N", "with --listen: how long a request may stall"},
    {"metrics", "HOST:PORT", "with --listen: serve the gateway's Prometheus metrics there"},
};

struct pool {
    struct arena *arena;
    const struct command_line *line;
    int64_t workers; /* 0 for one on each CPU */
    const char *dir, *socket, *url, *cpus, *keys;
    const char *redis_server, *scheduler, *worker, *self, *systemd_run;
    const char *gateway_values[COUNT_OF(gateway_options)];
    struct redis_folders folders;
    int opener[2]; /* through these the gateway has its keys opened */
    struct buffer announcement;
};

static void push_words(struct value *command, const char *const *words)
{
    for (; *words; words++)
        value_push_str(command, *words);
}

#define PUSH(command, ...) push_words(command, (const char *const[]){__VA_ARGS__, NULL})

static int find_sibling(const struct pool *pool, const char *name, const char **path,
                        struct fault *fault)
{
    const char *own = pool->self;
    *path = arena_printf(pool->arena, "%.*s/%s", (int)(strrchr(own, '/') - own), own, name);
    if (access(*path, X_OK) < 0)
        return FAULT_ERRNO(fault, NULL, "%s must be beside sandpool; cannot run %s", name, *path);
    return 0;
}

static int find_programs(struct pool *pool, struct fault *fault)
{
    pool->redis_server = host_find_redis(pool->arena);
    if (!pool->redis_server)
        return FAULT(fault, NULL, "redis-server is not on PATH; `make setup` installs it");
    if (host_needs_scope(pool->arena))
        pool->systemd_run = host_find_program(pool->arena, "systemd-run");
    AUTO_FREE char *own = realpath("/proc/self/exe", NULL);
    if (!own)
        return FAULT_ERRNO(fault, NULL, "cannot find this program through /proc/self/exe");
    pool->self = arena_text(pool->arena, own);
    if (find_sibling(pool, "sandpool-scheduler", &pool->scheduler, fault) < 0)
        return -1;
    return find_sibling(pool, "sandpool-worker", &pool->worker, fault);
}

static int choose_cpus(struct pool *pool, struct fault *fault)
{
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot list the usable CPUs");
    if (!pool->workers)
        pool->workers = CPU_COUNT(&usable);
    AUTO_BUFFER struct buffer list = {0};
    for (int cpu = 0, chosen = 0; chosen < pool->workers; cpu = (cpu + 1) % CPU_SETSIZE)
        if (CPU_ISSET(cpu, &usable))
            buffer_printf(&list, "%s%d", chosen++ ? "," : "", cpu);
    pool->cpus = arena_text(pool->arena, buffer_text(&list));
    return 0;
}

static int place_socket(struct pool *pool, const char *dir, struct fault *fault)
{
    pool->dir = arena_text(pool->arena, dir);
    pool->socket = arena_printf(pool->arena, "%s/" REDIS_SOCKET_NAME, dir);
    pool->keys = arena_printf(pool->arena, "%s/keys", dir);
    pool->url = arena_printf(pool->arena, "unix://%s", pool->socket);
    if (strlen(pool->socket) >= SOCKET_BYTES)
        return FAULT(
            fault, NULL,
            "the socket path %s is too long (%zu bytes, at most %d); choose a shorter --dir",
            pool->socket, strlen(pool->socket), SOCKET_BYTES - 1);
    return 0;
}

/* Others may pass through the folder to the socket. */
static int make_folder(struct pool *pool, const char *dir, struct fault *fault)
{
    if (place_socket(pool, dir, fault) < 0)
        return -1;
    mode_t mask = umask(022);
    int made = io_make_parents(AT_FDCWD, pool->socket, 0755);
    umask(mask);
    AUTO_FREE char *real = made < 0 ? NULL : realpath(dir, NULL);
    if (!real)
        return FAULT_ERRNO(fault, NULL, "cannot use %s as the pool's folder", dir);
    return place_socket(pool, real, fault);
}

/* Returns the descriptor that holds the lock. */
static int lock_folder(const struct pool *pool, struct fault *fault)
{
    const char *path = arena_printf(pool->arena, "%s/up.lock", pool->dir);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return take_fd(&fd);
    if (errno == EWOULDBLOCK)
        return FAULT(fault, NULL, "another `sandpool up` is running in %s", pool->dir);
    return FAULT_ERRNO(fault, NULL, "cannot lock %s", path);
}

/* Root, if it was not through sudo. */
static uid_t invoking_user(void)
{
    const char *text = getenv("SUDO_UID");
    int64_t uid;
    return text && parse_int(text, &uid) ? (uid_t)uid : 0;
}

static int publish_socket(void *context, const char *line, struct fault *fault)
{
    const struct pool *pool = context;
    return redis_folders_publish(&pool->folders, invoking_user(), fault);
}

/* Only the gateway knows its URL, because it may have been asked for any free port. */
static int note_gateway_url(void *context, const char *line, struct fault *fault)
{
    struct pool *pool = context;
    const char *url = line + strcspn(line, " ");
    url += *url == ' ';
    if (!strstr(buffer_text(&pool->announcement), " gateway="))
        buffer_printf(&pool->announcement, " gateway=%.*s keys=%s", (int)strcspn(url, " "), url,
                      pool->keys);
    return 0;
}

static void on_keys_wanted(struct ev_loop *loop, ev_io *watcher, int events)
{
    opener_answer(watcher->fd, ((const struct pool *)watcher->data)->keys);
}

/* The socket's path for a program that has inherited its folder. */
static const char *inner_socket(const struct pool *pool)
{
    return arena_printf(pool->arena, "/proc/self/fd/%d/" REDIS_SOCKET_NAME, pool->folders.sockets);
}

/* A client of Redis starts as root, and then becomes the user to whom the socket belongs. */
static void push_client_words(const struct pool *pool, struct value *command)
{
    PUSH(command, "--redis", arena_printf(pool->arena, "unix://%s", inner_socket(pool)));
    PUSH(command, "--run-as", DECIMAL(invoking_user()));
}

static const char *megabytes(struct arena *arena, int64_t count)
{
    return arena_printf(arena, "%" PRId64 "mb", count);
}

static struct value *redis_command(const struct pool *pool)
{
    struct arena *arena = pool->arena;
    const struct settings *settings = &pool->line->settings;
    /* With room to spare, so that an oversized job gets a result and not a closed connection. */
    int64_t bulk_mb = max_of(512, 2 * settings->widest.job_mb);
    struct value *command = value_new(arena, VALUE_LIST);
    PUSH(command, pool->redis_server, "--dir",
         arena_printf(arena, "/proc/self/fd/%d", pool->folders.data));
    PUSH(command, "--port", "0", "--unixsocket", inner_socket(pool), "--unixsocketperm", "600");
    PUSH(command, "--save", "", "--appendonly", "yes");
    /* Parts of files set off one rewrite after another, and are gone before compressing pays. */
    PUSH(command, "--rdbcompression", "no");
    PUSH(command, "--appendfsync", settings->redis_appendfsync);
    PUSH(command, "--maxmemory", megabytes(arena, settings->redis_memory_mb));
    PUSH(command, "--maxmemory-policy", "noeviction");
    PUSH(command, "--proto-max-bulk-len", megabytes(arena, bulk_mb));
    PUSH(command, "--client-query-buffer-limit", megabytes(arena, 2 * bulk_mb));
    return command;
}

/* The pool's own Redis has no password, whatever the settings say about another. */
static struct value *with_settings(const struct pool *pool, struct value *command)
{
    for (size_t i = 0; i < value_count(pool->line->passed_on); i++)
        value_push(command, value_at(pool->line->passed_on, i));
    if (*pool->line->settings.redis_password_file)
        PUSH(command, "--set", "redis.password_file=");
    return command;
}

static struct value *scheduler_command(const struct pool *pool)
{
    struct value *command = value_new(pool->arena, VALUE_LIST);
    PUSH(command, pool->scheduler);
    push_client_words(pool, command);
    return with_settings(pool, command);
}

static struct value *node_command(const struct pool *pool)
{
    char hash[DIGEST_SIZE];
    digest_bytes(pool->dir, strlen(pool->dir), hash);
    struct value *command = value_new(pool->arena, VALUE_LIST);
    if (pool->systemd_run)
        PUSH(command, pool->systemd_run, "--scope", "--quiet", "-p", "Delegate=yes");
    PUSH(command, pool->worker, "--redis", pool->url);
    PUSH(command, "--store", arena_printf(pool->arena, "%s/store", pool->dir));
    PUSH(command, "--name", arena_printf(pool->arena, "up-%.12s", hash), "--cpus", pool->cpus);
    return with_settings(pool, command);
}

static struct value *gateway_command(const struct pool *pool)
{
    struct value *command = value_new(pool->arena, VALUE_LIST);
    PUSH(command, pool->self, "gateway", "--keys", pool->keys);
    PUSH(command, "--keys-from", DECIMAL(pool->opener[1]));
    push_client_words(pool, command);
    for (size_t i = 0; i < COUNT_OF(gateway_options); i++)
        if (pool->gateway_values[i])
            PUSH(command, arena_printf(pool->arena, "--%s", gateway_options[i].name),
                 pool->gateway_values[i]);
    return with_settings(pool, command);
}

static int run_services(struct pool *pool, bool has_gateway, struct fault *fault)
{
    unsetenv("SANDPOOL_REDIS_PASSWORD");
    const struct settings *settings = &pool->line->settings;
    int64_t storing_ms =
        (settings->widest.workspace_mb + settings->widest.disk_mb) * GRACE_MS_PER_MB;
    int64_t drain_ms =
        settings->widest.max_timeout_ms + settings->attempt_grace_ms + storing_ms + STOP_MS;
    int sockets = pool->folders.sockets;
    const struct service services[] = {
        {"redis-server", redis_command(pool), "ready to accept connections", " # ", STOP_MS,
         publish_socket, pool, .inherits = {sockets, pool->folders.data}, .is_powerless = true},
        {"sandpool-scheduler", scheduler_command(pool), "ready", .stop_ms = STOP_MS,
         .inherits = {sockets}},
        {"sandpool-worker", node_command(pool), "ready", .stop_ms = drain_ms},
        /* As the last, it is the first to stop, while the pool can still answer its requests. */
        {"sandpool gateway", gateway_command(pool), "ready", NULL, drain_ms, note_gateway_url, pool,
         .reloads = true, .inherits = {sockets, pool->opener[1]}},
    };
    ev_io keys_wanted = {.data = pool};
    ev_io_init(&keys_wanted, on_keys_wanted, pool->opener[0], EV_READ);
    ev_io_start(ev_default_loop(EVFLAG_NOENV), &keys_wanted);
    buffer_printf(&pool->announcement, "ready redis=%s workers=%" PRId64, pool->url, pool->workers);
    int result =
        supervisor_run(services, COUNT_OF(services) - !has_gateway, &pool->announcement, fault);
    buffer_free(&pool->announcement);
    return result;
}

static int serve(struct pool *pool, const char *dir, struct fault *fault)
{
    if (geteuid() != 0)
        return FAULT(fault, NULL, "a pool needs root to build its sandboxes; run this with sudo");
    if (find_programs(pool, fault) < 0 || choose_cpus(pool, fault) < 0 ||
        make_folder(pool, dir, fault) < 0 || privileges_forbid_core_dumps(fault) < 0)
        return -1;
    AUTO_CLOSE int lock = lock_folder(pool, fault);
    bool has_gateway = pool->gateway_values[0];
    if (lock < 0 || (has_gateway && first_key_make(pool->keys, invoking_user(), fault) < 0))
        return -1;
    if (opener_connect(pool->opener) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot make a socket");
    int result = redis_folders_open(&pool->folders, pool->dir, fault);
    if (result == 0)
        result = run_services(pool, has_gateway, fault);
    redis_folders_close(&pool->folders);
    close_fd(&pool->opener[0]);
    close_fd(&pool->opener[1]);
    return result;
}

int up_main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    const char *dir = NULL, *workers = NULL;
    enum { OWN_OPTIONS = 2 };
    struct option_spec options[OWN_OPTIONS + COUNT_OF(gateway_options) + 1] = {
        {"dir", "DIR", "holds the socket, Redis's data and the store", .text = &dir},
        {"workers", "N", "programs that run at once; by default one per CPU", .text = &workers},
    };
    struct command_line line = {
        .usage = "sandpool up --dir DIR [OPTION]...",
        .summary =
            "Runs a Redis on DIR/redis.sock, a scheduler and a node in the foreground, as\n"
            "root. SIGTERM or Ctrl-C lets running jobs finish, then stops them. Starting\n"
            "again in the same DIR resumes. With --listen it also runs a gateway, and makes\n"
            "DIR/keys with one key if that is absent. SIGUSR1 has the keys read again.",
        .options = options,
    };
    struct pool pool = {&arena, &line};
    for (size_t i = 0; i < COUNT_OF(gateway_options); i++) {
        options[OWN_OPTIONS + i] = gateway_options[i];
        options[OWN_OPTIONS + i].text = &pool.gateway_values[i];
    }
    options_parse(&line, &arena, argc, argv);
    if (!dir || !*dir)
        options_fail(&line, "--dir is required");
    for (size_t i = 1; i < COUNT_OF(gateway_options); i++)
        if (pool.gateway_values[i] && !pool.gateway_values[0])
            options_fail(&line, "--%s needs --listen", gateway_options[i].name);
    pool.workers = options_number(&line, "--workers", workers, 1, MAX_WORKERS, 0);
    log_init("up", LOG_LEVEL_INFO);
    struct fault fault;
    if (serve(&pool, dir, &fault) == 0)
        return EXIT_SUCCESS;
    terminal_say("%s", fault.message);
    return EXIT_FAILURE;
}
