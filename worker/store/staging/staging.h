/*
 * The store's folder of staged uploads. It is divided by tenant, so that a tenant's can be counted,
 * and no job can name another tenant's.
 */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

#define STAGING_FOLDER "staging"

struct staging {
    struct arena *arena;
    int store; /* borrowed */
    const char *tenant, *conversation;
};

struct staging_usage {
    int64_t uploads, bytes;
};

/* The folder of the upload that a job names, as a path in the store. */
const char *staging_path(const struct staging *staging, const char *upload);
/* What the tenant has staged, in all of its conversations. */
int staging_measure(const struct staging *staging, struct staging_usage *usage,
                    struct fault *fault);

/* One that does not exist is no error. */
int staging_drop(const struct staging *staging, const char *upload, struct fault *fault);
/*
 * Durably removes the conversation's uploads, or only those that a job has tried to commit, which
 * may share their bytes with its files. Returns how many there were, or -1.
 */
int staging_erase(const struct staging *staging, bool only_sealed, struct fault *fault);

/* Removes one of a tenant's uploads that has had no part for `age_s`. Returns 1, 0 or -1. */
int staging_collect(int store, const char *tenant, int64_t age_s, struct fault *fault);
