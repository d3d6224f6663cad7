/* Path handling. The parts of the input are paths, which are cleaned and put in one manifest. */
#include "common/protocol/path.h"

#include "tests/fuzz/fuzz.h"
#include "worker/store/manifest_format.h"

enum { MOST_PATHS = 6 };

/* Resolves from the last part to the first, unlike path_clean. NULL if it leaves the workspace. */
static const char *resolve_backwards(struct arena *arena, struct span given)
{
    const char *whole = arena_copy(arena, given.data, given.size);
    const char *relative = *whole == '/' ? path_in_workspace(whole) : whole;
    if (!relative)
        return NULL;
    char *path = arena_printf(arena, "/%s", relative);
    const char *resolved = "";
    size_t climbs = 0;
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        const char *part = slash + 1;
        if (!*part || same(part, "."))
            continue;
        if (same(part, ".."))
            climbs++;
        else if (climbs)
            climbs--;
        else
            resolved = arena_printf(arena, "%s%s%s", part, *resolved ? "/" : "", resolved);
    }
    return climbs ? NULL : resolved;
}

static void check_stays_inside(struct arena *arena, const char *path)
{
    const char *framed = arena_printf(arena, "/%s/", path);
    REQUIRE(!strstr(framed, "//") && !strstr(framed, "/./") && !strstr(framed, "/../"));
    REQUIRE(strlen(path) <= PATH_MAX_BYTES && strlen(path_name(path)) <= PATH_MAX_PART);
    REQUIRE(fuzz_is_text(path) && path_is_clean(path));
    for (const char *at = path; *at; at++)
        REQUIRE((unsigned char)*at >= ' ' && *at != 0x7f);
    REQUIRE(!strpbrk(path_extension(path), "./"));
}

static const char *clean(struct arena *arena, struct span given)
{
    struct fault fault = {0};
    const char *path = path_clean(arena, given.data, given.size, &fault);
    if (!path) {
        fuzz_check_fault(&fault);
        REQUIRE(same(fault.code, "invalid_path"));
        return NULL;
    }
    check_stays_inside(arena, path);
    REQUIRE(same(path, resolve_backwards(arena, given)));
    REQUIRE(same(path, path_clean(arena, path, strlen(path), &fault)));
    return path;
}

/* A file is stored under an equivalent name, and is then found by the name that was given. */
static void place(struct manifest *manifest, const char *path)
{
    struct arena *arena = manifest->arena;
    struct fault fault = {0};
    const char *spelt = manifest_spell(manifest, path);
    check_stays_inside(arena, spelt);
    REQUIRE(same(text_nfc(arena, spelt), text_nfc(arena, path)) || starts_with(path, "sandbox:/"));
    if (manifest_check_place(manifest, spelt, false, &fault) < 0) {
        REQUIRE(same(fault.code, "invalid_path"));
        return;
    }
    manifest_put(manifest, &(struct file){.path = spelt, .blob = "b", .sha256 = "", .mime = ""});
    const struct file *found = manifest_find(manifest, path, &fault);
    REQUIRE(found && same(found->path, spelt));
}

static void check_tree(const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->count; i++) {
        const struct file *file = manifest->files[i];
        REQUIRE(file->folder == manifest_has_children(manifest, file->path));
    }
    struct manifest again;
    manifest_init(&again, manifest->arena);
    AUTO_BUFFER struct buffer bytes = {0};
    manifest_format_write(&bytes, manifest);
    REQUIRE(manifest_format_read(&again, bytes.data, bytes.size) == 0);
    REQUIRE(manifest_equal(manifest, &again) && manifest->own_bytes == again.own_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct span input = {(const char *)data, size};
    struct manifest manifest;
    manifest_init(&manifest, &arena);
    for (int i = 0; i < MOST_PATHS && input.size; i++) {
        const char *path = clean(&arena, fuzz_take(&input));
        if (path)
            place(&manifest, path);
    }
    check_tree(&manifest);
    return 0;
}
