#include "common/redis/diagnosis.h"

#include <stdlib.h>
#include <string.h>

#define CHECK_LOGIN "Redis refused access, so check the user, password and database"
#define CHECK_RIGHTS                                                                               \
    "Redis refused access, so check the prefix, and the user's rights against "                    \
    "ops/deploy/redis.acl"
#define CLUSTER "it is in cluster mode, which is not supported"
#define NO_CLUSTER "use a Redis with `cluster-enabled no`, alone or under Sentinel"
#define NO_SCRIPTS "it does not run Lua scripts"
#define ALLOW_SCRIPTS "use a Redis that has the commands SCRIPT LOAD and EVALSHA"
#define TOO_OLD "it is older than Redis 7"
#define UPGRADE "upgrade to Redis 7 or later, or to Valkey"
#define REPLICA "it is a replica, not a master"
#define NAME_MASTER "name the master in the URL, or its sentinels with redis+sentinel://"
#define FOREIGN "it is not a Redis"
#define CHECK_PORT                                                                                 \
    "correct the host and port in the URL; a TLS port needs rediss://, and no other does"
#define SENTINEL "it is a sentinel"
#define RESTORE_COMMAND "use a Redis that has this command; look for `rename-command` in redis.conf"

/* The first row that fits is taken. */
static const struct diagnosis diagnoses[] = {
    {"cannot look up", NULL, "correct the host in the URL, or the machine's name servers"},
    {TLS_WRONG_NAME, NULL,
     "use a name that the certificate lists, in the URL or in the sentinels' `monitor` line", true},
    {TLS_OUT_OF_DATE, NULL, "renew Redis's certificate, or set this machine's clock", true},
    {TLS_NOT_TRUSTED, NULL, "set redis.ca_file to the root CA of Redis's certificate", true},
    {TLS_CLIENT_REFUSED, NULL,
     "set redis.cert_file and redis.key_file to a valid one from Redis's `tls-ca-cert-file`", true},
    {TLS_NO_HANDSHAKE, NULL,
     "check that this is Redis's `tls-port`, that it allows TLS 1.2 or later, and whether it wants "
     "redis.cert_file",
     true},
    {"WRONGPASS", NULL, CHECK_LOGIN, true},
    {"NOAUTH", NULL, CHECK_LOGIN, true},
    {"ERR AUTH", NULL, CHECK_LOGIN, true},
    {"ERR DB index", NULL, CHECK_LOGIN, true},
    {"unknown command 'AUTH'", NULL, CHECK_LOGIN, true},
    {"NOPERM", NULL, CHECK_RIGHTS, true},
    {"ERR ACL failure", NULL, CHECK_RIGHTS, true},
    {"ERR The user", NULL, CHECK_RIGHTS, true},
    {"DENIED", NULL, "set a password in Redis, which is in protected mode", true},
    {"cluster mode", CLUSTER, NO_CLUSTER, true},
    {"CROSSSLOT", CLUSTER, NO_CLUSTER, true},
    {"CLUSTERDOWN", CLUSTER, NO_CLUSTER, true},
    {"MOVED ", CLUSTER, NO_CLUSTER, true},
    {"same slot", CLUSTER, NO_CLUSTER, true},
    {"cluster node", CLUSTER, NO_CLUSTER, true},
    {TOO_OLD, NULL, UPGRADE, true},
    {"unexpected symbol near '#'", TOO_OLD, UPGRADE, true},
    {"unknown command 'SCRIPT'", NO_SCRIPTS, ALLOW_SCRIPTS, true},
    {"unknown command 'EVALSHA'", NO_SCRIPTS, ALLOW_SCRIPTS, true},
    {"without any input keys", "it refuses scripts that name no keys",
     "use a Redis that is neither serverless nor sharded", true},
    {"unknown command 'SENTINEL'", "it is not a sentinel",
     "name the sentinels' hosts and ports, or write the URL as redis://", true},
    {"unknown command", NULL, RESTORE_COMMAND, true},
    {"command called from script", "it lacks a command that the scripts use", RESTORE_COMMAND,
     true},
    {"WRONGTYPE", "another program's data is under the pool's keys",
     "choose another prefix or database", true},
    {FOREIGN, NULL, CHECK_PORT, true},
    {"as reply type byte", FOREIGN, CHECK_PORT, true},
    {SENTINEL, NULL, "write the URL as redis+sentinel://host:port/master", true},
    {REPLICA, NULL, NAME_MASTER},
    {"READONLY", REPLICA, NAME_MASTER},
    {"MASTERDOWN", REPLICA, NAME_MASTER},
    {"MISCONF", "it cannot write to its disk", "free that disk, or see Redis's log"},
    {"NOREPLICAS", NULL, "start its replicas, or lower `min-replicas-to-write`"},
    {"LOADING", NULL, "wait until it has loaded its data"},
    {"BUSY", NULL, "wait for the script that holds it, or end that with SCRIPT KILL"},
    {"ERR max number of clients", NULL, "raise `maxclients` in redis.conf"},
    {"ERR ", NULL, "use Redis 7 or later, or Valkey, with Lua scripts and streams", true},
    {"never answered", NULL, CHECK_PORT},
    {"", NULL, "start it, or correct the URL"},
};

const struct diagnosis *diagnosis_of(const char *reason)
{
    const struct diagnosis *row = diagnoses;
    while (!strstr(reason, row->sign))
        row++;
    return row;
}

char *diagnosis_explain(const char *reason)
{
    /* Redis repeats the arguments of a command that it does not know, even a password. */
    const char *echo = strstr(reason, ", with args");
    AUTO_FREE char *bare = must_format("%.*s", echo ? (int)(echo - reason) : (int)KB, reason);
    /* Before version 7 it quotes the command in another way. */
    for (char *quote = bare; (quote = strchr(quote, '`'));)
        *quote = '\'';
    const char *meaning = diagnosis_of(bare)->meaning;
    return meaning && !strstr(bare, meaning) ? must_format("%s: %s", meaning, bare)
                                             : must_copy(bare);
}

char *diagnosis_advise(const char *reason)
{
    return must_format("Redis cannot serve this pool: %s; to mend: %s", reason,
                       diagnosis_of(reason)->remedy);
}

static const char *judge_hello(struct arena *arena, const struct value *hello)
{
    const char *version = value_get_str(hello, "version"), *mode = value_get_str(hello, "mode");
    if (!version)
        return FOREIGN;
    if (same(mode, "sentinel"))
        return SENTINEL;
    if (strtol(version, NULL, 10) < OLDEST_REDIS)
        return arena_printf(arena, TOO_OLD ": its version is %.32s", version);
    if (same(mode, "cluster"))
        return CLUSTER;
    return same(value_get_str(hello, "role"), "replica") ? REPLICA : NULL;
}

const char *diagnosis_of_probe(struct arena *arena, enum probe probe, const struct value *reply)
{
    if (probe == PROBE_HELLO)
        return judge_hello(arena, value_pairs(arena, reply));
    if (probe == PROBE_PING)
        return same(value_str(reply), "PONG") ? NULL : FOREIGN;
    const char *role = value_str(value_at(reply, 0));
    if (same(role, "master"))
        return NULL;
    return same(role, "slave") ? REPLICA : same(role, "sentinel") ? SENTINEL : FOREIGN;
}
