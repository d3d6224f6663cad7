#include "worker/operations/edit/replacement.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/text.h"
#include "worker/operations/edit/nearest.h"

enum { LISTED_MATCHES = 20, NAME_CHARACTERS = 64 };
#define NOWHERE SIZE_MAX

/* The three texts with LF line ends. */
struct search {
    struct buffer text, old, new;
};

/* Copies the original, following offsets into its form with LF line ends. */
struct splicer {
    struct span original;
    size_t at, unified_at;
    struct buffer *out;
    const char *usual_end;
    struct rewrite *rewrite;
};

static void search_free(struct search *search)
{
    buffer_free(&search->text);
    buffer_free(&search->old);
    buffer_free(&search->new);
}

static size_t find(const struct search *search, size_t from)
{
    const struct buffer *text = &search->text, *old = &search->old;
    const char *match = memmem(text->data + from, text->size - from, old->data, old->size);
    return match ? (size_t)(match - text->data) : NOWHERE;
}

static int64_t count_matches(const struct search *search)
{
    int64_t count = 0;
    for (size_t at = find(search, 0); at != NOWHERE; at = find(search, at + search->old.size))
        count++;
    return count;
}

/* A long path must leave room in the message for what follows it. */
static int name_size(const char *path)
{
    return (int)text_prefix(path, strlen(path), NAME_CHARACTERS);
}

static int refuse_missing(const struct search *search, const char *path, struct fault *fault)
{
    AUTO_BUFFER struct buffer advice = {0};
    nearest_describe(&advice, span_of(&search->text), span_of(&search->old));
    return FAULT(fault, "no_match", "old is not in \"%.*s\"; %s", name_size(path), path,
                 advice.data);
}

/* Matches that overlap count too: either could be the one that was meant. */
static int refuse_several(const struct search *search, const char *path, struct fault *fault)
{
    AUTO_BUFFER struct buffer list = {0};
    size_t at = find(search, 0), counted = 0, line = 1, last = 0;
    int64_t listed = 0;
    for (; at != NOWHERE && listed < LISTED_MATCHES; at = find(search, at + 1), listed++) {
        line += lines_count_ends((struct span){search->text.data + counted, at - counted});
        if (line != last)
            buffer_printf(&list, "%s%zu", last ? ", " : "", line);
        counted = at;
        last = line;
    }
    return FAULT(fault, "ambiguous_match",
                 "old occurs %" PRId64 " times in \"%.*s\", at line%s %s%s; add the text around "
                 "the one to change, or set all to true",
                 max_of(listed, count_matches(search)), name_size(path), path,
                 strchr(buffer_text(&list), ',') ? "s" : "", buffer_text(&list),
                 at == NOWHERE ? "" : " and further on");
}

/* A character takes at least a byte in every encoding. */
static bool is_too_large(const struct search *search, int64_t most_mb)
{
    int64_t growth = (int64_t)text_count(search->new.data, search->new.size) -
                     (int64_t)text_count(search->old.data, search->old.size);
    int64_t room = most_mb * MB - (int64_t)text_count(search->text.data, search->text.size);
    return growth > 0 && count_matches(search) > room / growth;
}

/* A lone CR that comes to stand before an LF would turn two line ends into one. */
static void emit(struct buffer *out, const char *data, size_t size)
{
    if (size && *data == '\n' && out->size && out->data[out->size - 1] == '\r')
        buffer_add_text(out, "\n");
    buffer_add(out, data, size);
}

/* Returns the original's bytes up to there. */
static struct span advance(struct splicer *splicer, size_t unified_to)
{
    size_t from = splicer->at;
    for (; splicer->unified_at < unified_to; splicer->unified_at++)
        splicer->at += lines_end_size(splicer->original, splicer->at) == 2 ? 2 : 1;
    return (struct span){splicer->original.data + from, splicer->at - from};
}

static void keep(struct splicer *splicer, size_t unified_to)
{
    struct span kept = advance(splicer, unified_to);
    emit(splicer->out, kept.data, kept.size);
    if (splicer->rewrite)
        rewrite_keep(splicer->rewrite, span_of(splicer->out),
                     (size_t)(kept.data - splicer->original.data), kept.size);
}

/* Takes the first line end off a text that has one. */
static struct span take_end(struct span *text)
{
    size_t at = 0;
    while (!lines_end_size(*text, at))
        at++;
    struct span end = {text->data + at, lines_end_size(*text, at)};
    *text = (struct span){end.data + end.size, text->size - at - end.size};
    return end;
}

static void substitute(struct splicer *splicer, size_t unified_to, struct span new)
{
    struct span dropped = advance(splicer, unified_to);
    struct span usual = {splicer->usual_end, strlen(splicer->usual_end)};
    size_t ends = lines_count_ends(new);
    bool reuse = lines_count_ends(dropped) == ends;
    for (; ends; ends--) {
        const char *line = new.data;
        emit(splicer->out, line, (size_t)(take_end(&new).data - line));
        struct span end = reuse ? take_end(&dropped) : usual;
        emit(splicer->out, end.data, end.size);
    }
    emit(splicer->out, new.data, new.size);
}

static void splice_all(const struct search *search, struct splicer *splicer)
{
    struct span old = span_of(&search->old), new = span_of(&search->new);
    size_t shorter = old.size < new.size ? old.size : new.size, head = 0, tail = 0;
    while (head < shorter && old.data[head] == new.data[head])
        head++;
    head = lines_align(old, head);
    while (head + tail < shorter && old.data[old.size - 1 - tail] == new.data[new.size - 1 - tail])
        tail++;
    while (tail && lines_align(old, old.size - tail) != old.size - tail)
        tail--;
    for (size_t at = find(search, 0); at != NOWHERE; at = find(search, at + old.size)) {
        keep(splicer, at + head);
        substitute(splicer, at + old.size - tail,
                   (struct span){new.data + head, new.size - head - tail});
    }
    keep(splicer, search->text.size);
}

int replacement_apply(const struct replacement *replacement, struct span text, struct buffer *out,
                      struct fault *fault)
{
    if (!replacement->old.size)
        return FAULT(fault, "invalid_job",
                     "old is empty; to insert, give the text next to the place in both old and "
                     "new, and to fill a whole file, use write");
    __attribute__((cleanup(search_free))) struct search search = {0};
    lines_unify(&search.text, text);
    lines_unify(&search.old, replacement->old);
    lines_unify(&search.new, replacement->new);
    size_t first = find(&search, 0);
    if (first == NOWHERE)
        return refuse_missing(&search, replacement->path, fault);
    if (!replacement->all && find(&search, first + 1) != NOWHERE)
        return refuse_several(&search, replacement->path, fault);
    if (is_too_large(&search, replacement->most_mb))
        return FAULT(fault, "too_large",
                     "the edit would make \"%s\" larger than %" PRId64 " MB (%s)",
                     replacement->path, replacement->most_mb, replacement->most_setting);
    const char *end = lines_usual_end(text);
    end = end ? end : lines_usual_end(replacement->new);
    splice_all(&search, &(struct splicer){.original = text,
                                          .out = out,
                                          .usual_end = end ? end : "\n",
                                          .rewrite = replacement->rewrite});
    return 0;
}
