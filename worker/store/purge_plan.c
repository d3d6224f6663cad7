#include "worker/store/purge_plan.h"

#include "common/base/text.h"
#include "worker/store/lineage.h"
#include "worker/store/purge_match.h"
#include "worker/store/store.h"

/* For the folders that the rewriting makes. */
enum { SPARE_BYTES = 2 * 4096 };

/* The journal outlasts pruning, so it can hold the text of a file that no revision has. */
static int journal_has_text(const struct conversation *conversation,
                            const struct purge_match *match, struct fault *fault)
{
    for (int64_t number = 1; number <= conversation->head; number++) {
        AUTO_ARENA struct arena arena = {0};
        struct entry entry;
        if (conversation_read_entry(conversation, &arena, number, &entry, fault) < 0)
            return -1;
        if (purge_match_redact(match, &entry))
            return 1;
    }
    return 0;
}

/* Bytes that the workspace still holds under another name cannot die. */
static void list_hashes(const struct lineage *lineage, const struct manifest *workspace,
                        struct value *hashes, struct value *copies)
{
    AUTO_TABLE struct table surviving = {0};
    AUTO_TABLE struct table chosen = {0};
    for (size_t i = 0; i < workspace->count; i++)
        if (!workspace->files[i]->folder)
            table_add(&surviving, workspace->files[i]->sha256);
    for (size_t i = 0; i < lineage->count; i++) {
        const struct version *version = lineage->versions[i];
        if (version->chosen && version->size && table_add(&chosen, version->sha256) &&
            !table_get(&surviving, version->sha256))
            value_push_str(hashes, version->sha256);
    }
    for (size_t i = 0; i < workspace->count; i++)
        if (!workspace->files[i]->folder && table_get(&chosen, workspace->files[i]->sha256))
            value_push_str(copies, workspace->files[i]->path);
}

static bool goes(const struct purge_match *match, const struct version *version)
{
    return version->chosen || purge_match_content(match, version->sha256);
}

/* Newest first: what a name held before it held a purged version may be that file's past. */
static void list_suspects(const struct purge_match *match, const struct lineage *lineage,
                          struct value *suspects)
{
    AUTO_TABLE struct table listed = {0};
    for (size_t i = lineage->count; i-- > 0;) {
        const struct version *version = lineage->versions[i];
        if (!version->suspect && !goes(match, version))
            continue;
        if (version->earlier)
            version->earlier->suspect = true;
        if (!goes(match, version) && version->size && table_add(&listed, version->path))
            value_push_str(suspects, version->path);
    }
}

/* Returns how many versions go from the kept revisions, and lowers the bytes of history. */
static int64_t list_versions(struct purge_match *match, const struct lineage *lineage,
                             struct purge_chore *chore, struct conversation_state *state)
{
    int64_t count = 0;
    size_t room = 0;
    for (size_t i = 0; i < lineage->count; i++) {
        const struct version *version = lineage->versions[i];
        if (!goes(match, version))
            continue;
        const char *composed = text_nfc(lineage->arena, version->path);
        if (!table_get(&match->paths, composed) && table_add(&match->aliases, composed))
            value_push_str(chore->aliases, composed);
        if (version->last < state->oldest)
            continue;
        count++;
        state->history_bytes -= manifest_entry_bytes(version->path) *
                                (version->last - max_of(version->first, state->oldest) + 1);
        if (purge_match_content(match, version->sha256) ||
            purge_match_name(match, version->path, version->uploaded))
            continue;
        chore->renamed = arena_extend(lineage->arena, chore->renamed, chore->renamed_count, &room,
                                      sizeof *chore->renamed);
        chore->renamed[chore->renamed_count++] =
            (struct earlier_name){version->path, version->first, version->last};
    }
    for (size_t i = 0; i < chore->hashes->size; i++) {
        const int64_t *bytes = table_get(&lineage->released, value_str(value_at(chore->hashes, i)));
        state->history_bytes -= bytes ? *bytes : 0;
    }
    return count;
}

static bool has_chosen(const struct lineage *lineage)
{
    for (size_t i = 0; i < lineage->count; i++)
        if (lineage->versions[i]->chosen)
            return true;
    return false;
}

/* Rewriting a manifest takes room for a moment. On a full disk it is better to fail beforehand. */
static int keep_room(struct draft *draft, struct purge_chore *chore, size_t bytes,
                     struct fault *fault)
{
    if (!(chore->room = draft_new_name(draft, ".room", fault)))
        return -1;
    AUTO_FREE char *zeros = must_alloc(bytes);
    if (store_create_bytes(draft->conversation->data, chore->room, zeros, bytes) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot reserve room to rewrite the history");
    return 0;
}

static struct purge_chore *new_chore(struct arena *arena, const struct purge_request *request)
{
    struct purge_chore *chore = arena_alloc(arena, sizeof *chore);
    *chore = (struct purge_chore){
        .paths = value_new(arena, VALUE_LIST),
        .uploads_only = request->uploads_only,
        .hashes = value_new(arena, VALUE_LIST),
        .aliases = value_new(arena, VALUE_LIST),
    };
    for (size_t i = 0; i < request->paths->size; i++)
        value_push_str(chore->paths, text_nfc(arena, value_str(value_at(request->paths, i))));
    return chore;
}

int64_t purge_plan(struct draft *draft, const struct purge_request *request,
                   struct purge_survivors *survivors, struct fault *fault)
{
    struct arena *arena = draft->conversation->arena;
    AUTO_PURGE_MATCH struct purge_match match = {0};
    AUTO_LINEAGE struct lineage lineage = {0};
    struct purge_chore *chore = new_chore(arena, request);
    draft->chores.purge = chore;
    purge_match_load(&match, chore);
    if (lineage_read(&lineage, draft->conversation, fault) < 0)
        return -1;
    for (size_t i = 0; i < lineage.count; i++) {
        struct version *version = lineage.versions[i];
        version->chosen = purge_match_name(&match, version->path, version->uploaded);
    }
    if (!request->uploads_only)
        lineage_trace(&lineage);
    *survivors =
        (struct purge_survivors){value_new(arena, VALUE_LIST), value_new(arena, VALUE_LIST)};
    list_hashes(&lineage, &draft->manifest, chore->hashes, survivors->copies);
    purge_match_load(&match, chore);
    list_suspects(&match, &lineage, survivors->suspects);
    int64_t versions = list_versions(&match, &lineage, chore, &draft->state);
    survivors->takes_variables = lineage.context_bytes > 0;
    draft->state.history_bytes -= lineage.context_bytes;
    draft->state.journal_bytes -= min_of(lineage.results_bytes, draft->state.journal_bytes);
    manifest_set_contexts(&draft->manifest, NULL, 0);
    /* Variables and displayed things outlast the pruning of the file that they came from. */
    if (!versions && (survivors->takes_variables || lineage.results_bytes))
        versions = has_chosen(&lineage);
    if (!versions)
        versions = journal_has_text(draft->conversation, &match, fault);
    size_t room = (size_t)lineage.largest_manifest + SPARE_BYTES;
    return versions > 0 && keep_room(draft, chore, room, fault) < 0 ? -1 : versions;
}
