/*
 * Finds the paths that someone may have meant by one that does not exist. Show it each path that
 * does; the cost of one is proportional to its length.
 */
#pragma once

#include "common/protocol/path.h"

enum { NEAR_MATCH_OFFERS = 3 };

/* A name without what people overlook: case, accents, and the kind of a space, dash or quote. */
struct plain_name {
    int32_t codes[PATH_MAX_PART];
    size_t count;
    size_t stem; /* how many come before the extension */
};

/* It borrows the paths, which must be clean. */
struct near_match {
    const char *sought;
    struct plain_name name, folder;
    int distance; /* of those in `offers` */
    const char *offers[NEAR_MATCH_OFFERS];
    size_t count;
};

void near_match_start(struct near_match *match, const char *sought);
void near_match_consider(struct near_match *match, const char *path);
/* Appends `; did you mean "a" or "b"?` if there is a match, with as many as fit the message. */
bool near_match_offer(const struct near_match *match, struct fault *fault);
