#include "common/redis/tls.h"

#ifdef HIREDIS_HAS_TLS

#include <bsd/string.h>
#include <hiredis/hiredis.h>
#include <hiredis/hiredis_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include "common/base/log.h"
#include "common/redis/diagnosis.h"

enum { CA_FILE, CERT_FILE, KEY_FILE, FILE_COUNT };

static struct {
    char paths[FILE_COUNT][SETTING_TEXT];
    struct stat seen[FILE_COUNT]; /* when they were last read */
    SSL_CTX *context;
} loaded;

static const char *first_error(void)
{
    unsigned long error = ERR_peek_error();
    const char *text =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    return text ? text : "OpenSSL gives no reason";
}

static int read_files(SSL_CTX *context, struct fault *fault)
{
    const char *ca = loaded.paths[CA_FILE], *cert = loaded.paths[CERT_FILE],
               *key = loaded.paths[KEY_FILE];
    if (!*ca)
        SSL_CTX_set_default_verify_paths(context);
    else if (!SSL_CTX_load_verify_file(context, ca))
        return FAULT(fault, NULL, "cannot read redis.ca_file %s as certificates in PEM: %s", ca,
                     first_error());
    if (!*cert)
        return 0;
    /* Without a passphrase to try, OpenSSL would ask for one at the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (!SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM))
        return FAULT(fault, NULL, "cannot read redis.key_file %s as an unencrypted key in PEM: %s",
                     key, first_error());
    if (!SSL_CTX_use_certificate_chain_file(context, cert))
        return FAULT(fault, NULL, "cannot read redis.cert_file %s as certificates in PEM: %s", cert,
                     first_error());
    if (!SSL_CTX_check_private_key(context))
        return FAULT(fault, NULL, "redis.key_file %s is not the key of redis.cert_file %s", key,
                     cert);
    return 0;
}

/* Sessions that use the former context keep it alive. On failure it stays in use. */
static int replace_context(struct fault *fault)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context)
        return FAULT(fault, NULL, "cannot set TLS up: %s", first_error());
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    /* A gateway has thousands of connections, and most of them only wait. */
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    /* A reply that is cut short is never taken for a whole one, so this is a mere hang-up. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    if (read_files(context, fault) < 0) {
        SSL_CTX_free(context);
        return -1;
    }
    SSL_CTX_free(loaded.context);
    loaded.context = context;
    return 0;
}

/* Tells whether a file has changed since the last call. */
static bool look_at_files(void)
{
    bool changed = false;
    for (int i = 0; i < FILE_COUNT; i++) {
        struct stat now, *seen = &loaded.seen[i];
        if (!*loaded.paths[i] || stat(loaded.paths[i], &now) < 0)
            continue;
        changed |= now.st_ino != seen->st_ino || now.st_size != seen->st_size ||
                   now.st_ctim.tv_sec != seen->st_ctim.tv_sec ||
                   now.st_ctim.tv_nsec != seen->st_ctim.tv_nsec;
        *seen = now;
    }
    return changed;
}

int tls_load(const struct settings *settings, struct fault *fault)
{
    if (!*settings->redis_cert_file != !*settings->redis_key_file)
        return FAULT(fault, NULL, "redis.cert_file and redis.key_file go together");
    strlcpy(loaded.paths[CA_FILE], settings->redis_ca_file, SETTING_TEXT);
    strlcpy(loaded.paths[CERT_FILE], settings->redis_cert_file, SETTING_TEXT);
    strlcpy(loaded.paths[KEY_FILE], settings->redis_key_file, SETTING_TEXT);
    look_at_files();
    return replace_context(fault);
}

/* An address is not sent as the server's name. A final dot is no part of a certificate's names. */
static bool expect_host(SSL *session, const char *host)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host))
        return true;
    int size = (int)strlen(host);
    AUTO_FREE char *name = must_format("%.*s", size - (size > 1 && host[size - 1] == '.'), host);
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set1_host(session, name) && SSL_set_tlsext_host_name(session, name);
}

SSL *tls_begin(redisContext *hiredis, const char *host)
{
    struct fault fault;
    if (look_at_files() && replace_context(&fault) < 0)
        LOG_WARNING("redis.tls_files_kept", "reason", fault.message);
    SSL *session = SSL_new(loaded.context);
    if (session && expect_host(session, host) && redisInitiateSSL(hiredis, session) == REDIS_OK)
        return session;
    AUTO_FREE char *told = session ? tls_explain(session) : NULL;
    /* On loopback a refusal comes so soon that the handshake's first write meets it. */
    const char *cause = strstr(hiredis->errstr, ": ");
    AUTO_FREE char *reason = must_copy(told ? told : cause ? cause + 2 : first_error());
    strlcpy(hiredis->errstr, reason, sizeof hiredis->errstr);
    SSL_free(session);
    return NULL;
}

void tls_forget_errors(void)
{
    ERR_clear_error();
}

static char *explain_certificate(SSL *session, long verdict)
{
    X509_VERIFY_PARAM *expected = SSL_get0_param(session);
    const char *detail = X509_verify_cert_error_string(verdict);
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH)
        return must_format(TLS_WRONG_NAME " than %s", X509_VERIFY_PARAM_get0_host(expected, 0));
    if (verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
        char *address = X509_VERIFY_PARAM_get1_ip_asc(expected);
        char *told = must_format(TLS_WRONG_NAME " than %s", address ? address : "its address");
        OPENSSL_free(address);
        return told;
    }
    if (verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID)
        return must_format(TLS_OUT_OF_DATE ": %s", detail);
    return must_format(TLS_NOT_TRUSTED ": %s", detail);
}

char *tls_explain(SSL *session)
{
    long verdict = SSL_get_verify_result(session);
    if (verdict != X509_V_OK)
        return explain_certificate(session, verdict);
    /* A server that refuses us says why and hangs up, and a write may meet the hang-up first. */
    if (!ERR_peek_error() && SSL_is_init_finished(session))
        SSL_peek(session, &(char){0}, 1);
    if (ERR_GET_LIB(ERR_peek_error()) != ERR_LIB_SSL)
        return NULL;
    switch (ERR_GET_REASON(ERR_peek_error())) {
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
        return must_format(TLS_CLIENT_REFUSED ": %s", first_error());
    default:
        return must_format("%s: %s",
                           SSL_get_peer_finished(session, &(char){0}, 0) ? "TLS failed"
                                                                         : TLS_NO_HANDSHAKE,
                           first_error());
    }
}

#else

int tls_load(const struct settings *settings, struct fault *fault)
{
    return FAULT(fault, NULL,
                 "this build cannot use TLS to Redis, because its hiredis has none; install with "
                 "`make install WITH_TLS=yes`, or use the container");
}

struct ssl_st *tls_begin(struct redisContext *hiredis, const char *host)
{
    return NULL;
}

void tls_forget_errors(void)
{
}

char *tls_explain(struct ssl_st *session)
{
    return NULL;
}

#endif
