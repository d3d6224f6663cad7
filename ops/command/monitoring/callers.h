/*
 * The open connections. When there are too many, the one that has gone longest without a whole
 * request is closed, so slow or idle clients cannot keep a new one out, however many they are.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

struct caller;

/* It points into itself, so it must not be moved. */
struct callers {
    TAILQ_HEAD(, caller) line; /* the next to be closed is first */
    unsigned count, most;
};

/* Lowers `most` to leave as many descriptors again, for connections that are being closed. */
void callers_init(struct callers *callers, unsigned most);

/* The socket stays the server's, which sees an end of file if it is closed here. */
struct caller *callers_add(struct callers *callers, int fd);
/* Notes that a whole request has come. */
void callers_renew(struct callers *callers, struct caller *caller);
/* Call it before the socket is closed. Frees `caller`. */
void callers_remove(struct callers *callers, struct caller *caller);
