#include "worker/store/lineage.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"
#include "common/protocol/path.h"
#include "common/protocol/wire.h"
#include "worker/store/history.h"

#define STILL_THERE INT64_MAX

struct known_move {
    const char *source, *destination;
};

static struct version *current(const struct lineage *lineage, const char *path)
{
    struct version *version = table_get(&lineage->latest, path);
    return version && version->last == STILL_THERE ? version : NULL;
}

static void note_gone(struct version *version, int64_t revision)
{
    if (version) {
        version->last = revision - 1;
        version->vanished = true;
    }
}

static bool is_same_version(const struct version *version, const struct file *file)
{
    return file->folder
               ? !version->sha256
               : same(version->sha256, file->sha256) && version->uploaded == file->uploaded;
}

static struct version *add_version(struct lineage *lineage, int64_t revision,
                                   const struct file *file)
{
    struct version *earlier = table_get(&lineage->latest, file->path);
    if (earlier && earlier->last == STILL_THERE)
        earlier->last = revision - 1;
    struct version *version = arena_alloc(lineage->arena, sizeof *version);
    *version = (struct version){
        .path = earlier ? earlier->path : arena_text(lineage->arena, file->path),
        .sha256 = file->folder ? NULL : arena_text(lineage->arena, file->sha256),
        .size = file->size,
        .uploaded = file->uploaded,
        .first = revision,
        .last = STILL_THERE,
        .earlier = earlier,
    };
    table_remove(&lineage->latest, version->path);
    table_put(&lineage->latest, version->path, version);
    lineage->versions = arena_extend(lineage->arena, lineage->versions, lineage->count,
                                     &lineage->room, sizeof *lineage->versions);
    return lineage->versions[lineage->count++] = version;
}

static void note_changes(struct lineage *lineage, int64_t revision, const struct entry *entry)
{
    const struct value *changes = value_get(entry->result, "files");
    for (size_t i = 0; i < value_count(changes); i++) {
        const struct value *change = value_at(changes, i);
        struct file file = {
            .path = value_get_str(change, "path"),
            .sha256 = value_get_str(change, "sha256"),
            .size = value_get_int(change, "size", 0),
            .uploaded = same(entry->op, "upload"),
        };
        if (file.path && file.sha256)
            add_version(lineage, revision, &file);
        else if (file.path)
            note_gone(current(lineage, file.path), revision);
    }
    const struct value *moved = value_get(value_get(entry->abridged, "files"), "moved");
    for (size_t i = 0; i < value_count(moved); i++)
        if (value_str(value_at(moved, i)))
            note_gone(current(lineage, value_str(value_at(moved, i))), revision);
}

static void note_move(struct lineage *lineage, const struct entry *entry)
{
    const char *source = value_get_str(entry->result, "source");
    const char *destination = value_get_str(entry->result, "destination");
    if (!same(entry->op, "move") || !source || !destination)
        return;
    struct known_move *move = arena_alloc(lineage->arena, sizeof *move);
    *move = (struct known_move){arena_text(lineage->arena, source),
                                arena_text(lineage->arena, destination)};
    table_put(&lineage->moves, DECIMAL(entry->state.revision), move);
}

static void note_results(struct lineage *lineage, const struct entry *entry)
{
    const struct value *results = value_get(entry->result, "results");
    AUTO_BUFFER struct buffer encoded = {0};
    if (value_count(results))
        wire_encode(&encoded, results);
    lineage->results_bytes += (int64_t)encoded.size;
}

/* For the moves, and for what the revisions held that have been pruned. */
static int read_journal(struct lineage *lineage, const struct conversation *conversation,
                        struct fault *fault)
{
    for (int64_t number = 1, revision = 0; number <= conversation->head; number++) {
        AUTO_ARENA struct arena arena = {0};
        struct entry entry;
        if (conversation_read_entry(conversation, &arena, number, &entry, fault) < 0)
            return -1;
        if (entry.state.revision > revision)
            note_move(lineage, &entry);
        revision = max_of(revision, entry.state.revision);
        note_results(lineage, &entry);
        if (entry.state.revision < conversation->state.oldest)
            note_changes(lineage, entry.state.revision, &entry);
    }
    return 0;
}

struct history_walk {
    struct lineage *lineage;
    int64_t oldest;
    struct version **open; /* those of the revision before, sorted by path */
    size_t count;
};

static int by_path(const void *a, const void *b)
{
    return strcmp((*(struct version *const *)a)->path, (*(struct version *const *)b)->path);
}

static void start_walk(struct history_walk *walk)
{
    const struct lineage *lineage = walk->lineage;
    walk->open = must_alloc((lineage->count + 1) * sizeof *walk->open);
    for (size_t i = 0; i < lineage->count; i++)
        if (lineage->versions[i]->last == STILL_THERE)
            walk->open[walk->count++] = lineage->versions[i];
    qsort(walk->open, walk->count, sizeof *walk->open, by_path);
}

static void note_releases(struct lineage *lineage, const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->released_count; i++) {
        const struct release *release = &manifest->released[i];
        if (manifest_is_context_blob(release->blob)) {
            lineage->context_bytes += release->size;
            continue;
        }
        int64_t *bytes = table_get(&lineage->released, release->sha256);
        if (!bytes)
            table_put(&lineage->released, release->sha256,
                      bytes = arena_alloc(lineage->arena, sizeof *bytes));
        *bytes += release->size;
    }
}

/* Both lists are sorted, and most of a revision is as it was in the one before. */
static int note_revision(void *context, int64_t revision, const char *name,
                         struct manifest *manifest, struct fault *fault)
{
    struct history_walk *walk = context;
    struct lineage *lineage = walk->lineage;
    struct version **open = must_alloc((manifest->count + 1) * sizeof *open);
    size_t old = 0;
    for (size_t i = 0; i < manifest->count; i++) {
        const struct file *file = manifest->files[i];
        int order = 1;
        while (old < walk->count && (order = strcmp(walk->open[old]->path, file->path)) < 0)
            note_gone(walk->open[old++], revision);
        open[i] = order == 0 ? walk->open[old++] : NULL;
        if (!open[i] || !is_same_version(open[i], file))
            open[i] = add_version(lineage, revision, file);
    }
    while (old < walk->count)
        note_gone(walk->open[old++], revision);
    free(walk->open);
    walk->open = open;
    walk->count = manifest->count;
    /* What the oldest revision released has been pruned, and is no longer counted. */
    if (revision > walk->oldest)
        note_releases(lineage, manifest);
    for (size_t i = 0; i < manifest->context_count; i++)
        lineage->context_bytes += manifest_entry_bytes(manifest->contexts[i]->path);
    lineage->largest_manifest = max_of(lineage->largest_manifest, manifest->own_bytes);
    return 0;
}

int lineage_read(struct lineage *lineage, const struct conversation *conversation,
                 struct fault *fault)
{
    lineage->arena = conversation->arena;
    if (read_journal(lineage, conversation, fault) < 0)
        return -1;
    struct history_walk walk = {lineage, conversation->state.oldest};
    start_walk(&walk);
    int verdict = history_each(conversation, note_revision, &walk, fault);
    for (size_t i = 0; i < walk.count; i++)
        walk.open[i]->last = conversation->state.revision;
    free(walk.open);
    return verdict;
}

void lineage_free(struct lineage *lineage)
{
    table_free(&lineage->latest);
    table_free(&lineage->released);
    table_free(&lineage->moves);
}

/* Those with one content that appeared or vanished in one revision. */
struct moves {
    int64_t arrived, chosen, vanished;
};

static struct moves *moves_of(struct table *table, struct arena *arena, const char *sha256)
{
    struct moves *moves = table_get(table, sha256);
    if (!moves)
        table_put(table, sha256, moves = arena_alloc(arena, sizeof *moves));
    return moves;
}

/* A rename is certain if every file that got those bytes is chosen, and none is left to spare. */
static void trace_revision(struct version **arrived, size_t arrivals, struct version **vanished,
                           size_t departures)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TABLE struct table by_content = {0};
    for (size_t i = 0; i < departures; i++)
        moves_of(&by_content, &arena, vanished[i]->sha256)->vanished++;
    bool unexplained = false;
    for (size_t i = 0; i < arrivals; i++) {
        if (!arrived[i]->sha256)
            continue;
        struct moves *moves = moves_of(&by_content, &arena, arrived[i]->sha256);
        moves->arrived++;
        moves->chosen += arrived[i]->chosen;
        if (!arrived[i]->chosen || moves->vanished)
            continue;
        /* It was changed in place, unlike one that a rename put over another file. */
        struct version *earlier = arrived[i]->earlier;
        if (earlier && !earlier->vanished && earlier->sha256)
            earlier->chosen = true;
        unexplained = true;
    }
    for (size_t i = 0; i < departures; i++) {
        const struct moves *moves = table_get(&by_content, vanished[i]->sha256);
        if (vanished[i]->size && moves->chosen == moves->arrived &&
            moves->vanished <= moves->chosen)
            vanished[i]->chosen = true;
        else
            vanished[i]->suspect = moves->chosen || (unexplained && !moves->arrived);
    }
}

/* A move has no arrival if it replaced a file with an equal one, so this starts from what left. */
static void trace_move(const struct lineage *lineage, const struct known_move *move,
                       int64_t revision, struct version **vanished, size_t departures)
{
    for (size_t i = 0; i < departures; i++) {
        if (!path_within(vanished[i]->path, move->source))
            continue;
        AUTO_FREE char *path =
            must_format("%s%s", move->destination, vanished[i]->path + strlen(move->source));
        const struct version *next = table_get(&lineage->latest, path);
        while (next && next->first > revision)
            next = next->earlier;
        vanished[i]->chosen |= next && next->last >= revision && next->chosen;
    }
}

static int by_last(const void *left, const void *right)
{
    const struct version *a = *(struct version *const *)left, *b = *(struct version *const *)right;
    return (a->last > b->last) - (a->last < b->last);
}

/* Newest first, so that a chain of renames is followed in one pass. */
void lineage_trace(struct lineage *lineage)
{
    struct version **all = lineage->versions;
    struct version **gone = arena_alloc(lineage->arena, (lineage->count + 1) * sizeof *gone);
    size_t gone_end = 0;
    for (size_t i = 0; i < lineage->count; i++)
        if (all[i]->vanished && all[i]->sha256)
            gone[gone_end++] = all[i];
    qsort(gone, gone_end, sizeof *gone, by_last);
    for (size_t end = lineage->count; end > 0 || gone_end > 0;) {
        int64_t revision =
            max_of(end ? all[end - 1]->first : 0, gone_end ? gone[gone_end - 1]->last + 1 : 0);
        size_t start = end, gone_start = gone_end;
        while (start > 0 && all[start - 1]->first == revision)
            start--;
        while (gone_start > 0 && gone[gone_start - 1]->last == revision - 1)
            gone_start--;
        const struct known_move *move = table_get(&lineage->moves, DECIMAL(revision));
        if (move)
            trace_move(lineage, move, revision, gone + gone_start, gone_end - gone_start);
        else if (start < end)
            trace_revision(all + start, end - start, gone + gone_start, gone_end - gone_start);
        end = start;
        gone_end = gone_start;
    }
}
