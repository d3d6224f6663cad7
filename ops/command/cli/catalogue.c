/* Generated from schemas/operations/ by `make generate`. Do not edit. */
/* The verb of each operation that has none written by hand. */
/* clang-format off */
#include "common/base/json.h"
#include "ops/command/cli/show.h"
#include "ops/command/cli/transfer.h"

#define TAKES(...) ((const struct parameter[]){__VA_ARGS__, {0}})

static void add_field(struct buffer *out, const struct value *result, const char *name)
{
    if (!value_get(result, name))
        return;
    buffer_printf(out, "%s: ", name);
    json_encode(out, value_get(result, name));
    buffer_add_text(out, "\n");
}

static void print_mkdir(struct buffer *out, const struct value *result)
{
    add_field(out, result, "created");
}

static void print_forget(struct buffer *out, const struct value *result)
{
    add_field(out, result, "forgotten");
}

static void print_skill_create(struct buffer *out, const struct value *result)
{
    add_field(out, result, "replaced");
}

const struct request_verb request_verbs[] = {
    {"upload", "store local files, all of them or none", TAKES(
        {"files", "FILE", NULL, .own = true, .repeated = true},
        {"into", "FOLDER", "store them in this folder of the workspace", .own = true},
        {"as", "PATH", "store the one FILE, or - for stdin, at this path", .own = true}), .show = show_changes, .send = transfer_send_upload},
    {"download", "save a file of any size", TAKES(
        {"path", "PATH", NULL},
        {"revision", "N", "as it was then; by default the latest"},
        {"out", "DIR", "where to save it; by default here", .own = true},
        {"overwrite", NULL, "replace a file that exists there", .own = true},
        {"stdout", NULL, "print it instead", .own = true},
        {"offset", "N", "with --stdout: the first byte, from 0"},
        {"length", "N", "with --stdout: at most this many bytes"}), .show = show_saved, .prepare = transfer_prepare_download, .finish = transfer_finish_download},
    {"list", "list the files of a workspace", TAKES(
        {"revision", "N", "its version; by default the latest"}), .show = show_files},
    {"write", "store text as a file", TAKES(
        {"path", "PATH", NULL},
        {"text", "TEXT", "by default from stdin", .or_stdin = true}), .show = show_changes},
    {"read", "print lines of a text file", TAKES(
        {"path", "PATH", NULL},
        {"offset", "N", "the first line, from 1"},
        {"column", "N", "the character of that line to start at, from 1"},
        {"limit", "N", "at most this many lines"},
        {"encoding", "NAME", "the file's, by any name that iconv knows"}), .show = show_text},
    {"edit", "replace text in a file and print the diff", TAKES(
        {"path", "PATH", NULL},
        {"old", "TEXT", "what to replace; it must occur once"},
        {"new", "TEXT", "what to put there"},
        {"all", NULL, "replace every occurrence"},
        {"encoding", "NAME", "the file's, by any name that iconv knows"}), .show = show_diff},
    {"view", "save a picture of an image, a page, a slide or a sheet", TAKES(
        {"path", "PATH", NULL},
        {"page", "N", "from 1"},
        {"out", "DIR", "where to save it; by default here", .own = true},
        {"overwrite", NULL, "replace a file that exists there", .own = true}), .show = show_picture, .finish = transfer_finish_view},
    {"delete", "delete a file or a folder", TAKES(
        {"path", "PATH", NULL},
        {"purge", NULL, "erase it from every revision, for good"}), .show = show_changes},
    {"copy", "copy a file or a folder, also from another conversation", TAKES(
        {"files", "FILE", NULL, .own = true, .repeated = true},
        {"from", "ID", "the conversation that has them", .own = true},
        {"revision", "N", "its version; by default the latest", .own = true},
        {"into", "FOLDER", "put the copies in this folder", .own = true},
        {"as", "PATH", "give the copy of the one FILE this path", .own = true},
        {"skip_missing", NULL, "pass over a FILE that does not exist"}), .show = show_copied, .prepare = transfer_prepare_copy},
    {"move", "rename a file or a folder", TAKES(
        {"source", "SOURCE", NULL},
        {"destination", "DESTINATION", NULL},
        {"overwrite", NULL, "replace a file that has that path"}), .show = show_changes},
    {"mkdir", "make a folder", TAKES(
        {"path", "PATH", NULL}), .show = print_mkdir},
    {"history", "list a conversation's runs and changes", TAKES(
        {"after", "N", "start after this entry"},
        {"limit", "N", "by default all"},
        {"whole", NULL, "with --json, give long lists of files in full"}), .show = show_history, .cursor = "entry"},
    {"forget", "drop the variables of one context, or of all", TAKES(
        {"context", "NAME", "the context to empty"}), .show = print_forget},
    {"restore", "bring back the files of an earlier revision", TAKES(
        {"revision", "REVISION", NULL}), .show = show_changes},
    {"skill_list", "list the built-in skills, the tenant's and the user's", NULL, .show = show_skills, .needs_no_conversation = true},
    {"skill_mount", "show a skill to later runs and print its SKILL.md", TAKES(
        {"name", "NAME", NULL}), .show = show_text},
    {"skill_create", "make a skill from text and workspace files", TAKES(
        {"description", "TEXT", "one line on when to use it"},
        {"name", "NAME", NULL},
        {"paths", "PATH", NULL},
        {"text", "TEXT", "by default from stdin", .or_stdin = true}), .show = print_skill_create, .needs_no_conversation = true},
    {"skill_delete", "delete a skill of the tenant's or the user's", TAKES(
        {"name", "NAME", NULL}), .needs_no_conversation = true},
    {"configure", "change a conversation's settings", TAKES(
        {"enabled", "true|false", "whether programs may run"},
        {"ttl_s", "SECONDS", "erase it when it is idle that long; 0 for never"},
        {"metadata", "NAME=TEXT", "a note; together they replace all others, and '' leaves none"}), .show = show_nothing},
    {"cancel", "withdraw the waiting or running job whose id is TARGET", TAKES(
        {"target", "TARGET", NULL}), .show = show_cancelled},
    {"end", "erase a conversation's files and history, for good", NULL},
    {"capabilities", "list the pool's languages, libraries and limits", NULL, .show = show_capabilities, .needs_no_conversation = true},
    {"conversations", "list the stored conversations", TAKES(
        {"after", "ID", "start after this name"},
        {"limit", "N", "by default all"},
        {"all_tenants", NULL, "not only the tenant's own"}), .show = show_conversations, .cursor = "conversation", .needs_no_conversation = true},
    {0},
};
