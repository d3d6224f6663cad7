/* Writes Prometheus's text format. Every metric's name gets `sandpool_` in front. */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct scrape {
    struct buffer *out;
    struct arena *arena;
    const void *subject; /* for the metrics' `write` functions */
};

/* It is either one figure, or has a function that writes its samples. */
struct metric {
    const char *name, *type, *help;
    double figure;
    void (*write)(const struct scrape *scrape, const char *name);
};

/* `counts` are not cumulative, and have one more item than there are bounds. */
struct time_buckets {
    size_t bound_count;
    const int64_t *bounds_ms, *counts;
    double sum_s;
};

void exposition_write(const struct scrape *scrape, const struct metric *metrics, size_t count);

/* `labels` is empty, or made of exposition_label's pairs with commas between them. */
void exposition_sample(const struct scrape *scrape, const char *name, const char *labels,
                       double figure);
void exposition_histogram(const struct scrape *scrape, const char *name, const char *labels,
                          const struct time_buckets *buckets);
/* The text is not escaped: it must be one of a fixed set, and never what a tenant chose. */
const char *exposition_label(const struct scrape *scrape, const char *name, const char *text);
