#include "ops/command/monitoring/monitor.h"

#include <microhttpd.h>
#include <signal.h>
#include <string.h>

enum { IDLE_S = 30 };

static const char *const fixed_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

void monitor_say(struct monitor_answer *answer, unsigned status, const char *text)
{
    answer->status = status;
    buffer_printf(&answer->body, "%s\n", text);
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_token(const struct access *access, struct MHD_Connection *connection)
{
    static const char bearer[] = "Bearer ";
    const char *header = header_of(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header && strncasecmp(header, bearer, strlen(bearer)) == 0)
        return access_token_matches(access, header + strlen(bearer));
    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(connection, &password);
    bool matches = access_token_matches(access, password);
    MHD_free(user);
    MHD_free(password);
    return matches;
}

static bool admit(const struct access *access, struct MHD_Connection *connection,
                  const char *method, struct monitor_answer *answer)
{
    if (*access->token_digest && !has_token(access, connection))
        monitor_say(answer, MHD_HTTP_UNAUTHORIZED,
                    "Send the token as a bearer token, or as the password with any user name.");
    else if (!*access->token_digest && !access_host_is_local(access, header_of(connection, "Host")))
        monitor_say(
            answer, MHD_HTTP_FORBIDDEN,
            "Without a token, this server answers only to localhost and loopback addresses.");
    else if (!same(method, "GET") && !same(method, "HEAD"))
        monitor_say(answer, MHD_HTTP_METHOD_NOT_ALLOWED, "This server is read-only.");
    return answer->status == MHD_HTTP_OK;
}

static enum MHD_Result send_answer(struct MHD_Connection *connection,
                                   const struct monitor_answer *answer)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        answer->body.size, answer->body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", answer->type);
    for (size_t i = 0; i < COUNT_OF(fixed_headers); i++)
        MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    if (answer->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"sandpool\"");
    if (answer->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, answer->status, response);
    MHD_destroy_response(response);
    return result;
}

/* Answering at the first call, before any body has been read, also closes the connection. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **admitted)
{
    struct monitor *monitor = context;
    struct monitor_answer answer = {MHD_HTTP_OK, MONITOR_PLAIN_TEXT};
    if (*upload_size) {
        *upload_size = 0;
        return MHD_YES;
    }
    if (*admitted) {
        callers_renew(&monitor->callers,
                      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
                          ->socket_context);
        monitor->serve(monitor->context, url, &answer);
    } else if (admit(&monitor->access, connection, method, &answer)) {
        *admitted = monitor;
        return MHD_YES;
    }
    enum MHD_Result result = send_answer(connection, &answer);
    buffer_free(&answer.body);
    return result;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **caller,
                          enum MHD_ConnectionNotificationCode change)
{
    struct callers *callers = context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *caller = callers_add(
            callers,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        callers_remove(callers, *caller);
}

/* Not epoll: with it, libmicrohttpd can miss that a client has gone, and keeps its place taken. */
int monitor_start(struct monitor *monitor, const char *address, const char *token_file,
                  unsigned most_callers, struct fault *fault)
{
    if (access_load_token(&monitor->access, token_file, fault) < 0)
        return -1;
    int listener = access_listen(&monitor->access, address, fault);
    if (listener < 0)
        return -1;
    callers_init(&monitor->callers, most_callers);
    /* The thread inherits the mask, and so leaves every signal to the caller's. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    monitor->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, monitor,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, 2 * monitor->callers.most,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, &monitor->callers,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return monitor->daemon ? 0 : FAULT_ERRNO(fault, NULL, "cannot start the HTTP server");
}

void monitor_stop(struct monitor *monitor)
{
    if (monitor->daemon)
        MHD_stop_daemon(monitor->daemon);
    monitor->daemon = NULL;
}
