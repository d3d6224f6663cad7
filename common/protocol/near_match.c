#include "common/protocol/near_match.h"

#include <limits.h>
#include <string.h>
#include <utf8proc.h>

/* How two names differ, from the least to the most. */
enum difference { ALIKE, ONE_SLIP, OTHER_EXTENSION, TWO_SLIPS, UNRELATED };

/* In shorter names, that many slips make another word. */
enum { LETTERS_FOR_ONE_SLIP = 3, LETTERS_FOR_TWO_SLIPS = 6 };
/* The longest decomposition of one character, which is U+FDFA's. */
enum { MOST_PARTS = 18 };

static int32_t plain_form(int32_t code)
{
    if (code == '_' || utf8proc_category(code) == UTF8PROC_CATEGORY_PD)
        return ' ';
    return code == 0x2018 || code == 0x2019 ? '\'' : code;
}

static void make_plain(struct plain_name *name, const char *text, size_t size)
{
    const utf8proc_option_t options = UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                      UTF8PROC_STRIPMARK | UTF8PROC_IGNORE;
    name->count = name->stem = 0;
    for (const char *end = text + size; text < end;) {
        int32_t code = ' ', parts[MOST_PARTS];
        /* A link has its spaces escaped. */
        text += starts_with(text, "%20")
                    ? 3
                    : utf8proc_iterate((const uint8_t *)text, end - text, &code);
        ssize_t count = utf8proc_decompose_char(code, parts, MOST_PARTS, options, NULL);
        for (ssize_t i = 0; i < min_of(count, MOST_PARTS) && name->count < PATH_MAX_PART; i++) {
            name->stem = parts[i] == '.' ? name->count : name->stem;
            name->codes[name->count++] = plain_form(parts[i]);
        }
    }
    name->stem = name->stem ? name->stem : name->count;
}

/* Whether so many insertions, deletions, replacements or swaps make `a`, from `i` on, into `b`. */
static bool is_near(const struct plain_name *a, size_t i, const struct plain_name *b, size_t k,
                    int slips)
{
    while (i < a->count && k < b->count && a->codes[i] == b->codes[k])
        i++, k++;
    if (i == a->count || k == b->count)
        return (a->count - i) + (b->count - k) <= (size_t)slips;
    if (slips-- == 0)
        return false;
    bool swapped = i + 1 < a->count && k + 1 < b->count && a->codes[i] == b->codes[k + 1] &&
                   a->codes[i + 1] == b->codes[k];
    return is_near(a, i + 1, b, k + 1, slips) || is_near(a, i + 1, b, k, slips) ||
           is_near(a, i, b, k + 1, slips) || (swapped && is_near(a, i + 2, b, k + 2, slips));
}

static enum difference compare(const struct plain_name *a, const struct plain_name *b)
{
    if (is_near(a, 0, b, 0, 0))
        return ALIKE;
    bool same_stem =
        a->stem == b->stem && memcmp(a->codes, b->codes, a->stem * sizeof *a->codes) == 0;
    if ((same_stem || a->stem >= LETTERS_FOR_ONE_SLIP) && is_near(a, 0, b, 0, 1))
        return ONE_SLIP;
    if (same_stem)
        return OTHER_EXTENSION;
    return a->stem >= LETTERS_FOR_TWO_SLIPS && is_near(a, 0, b, 0, 2) ? TWO_SLIPS : UNRELATED;
}

void near_match_start(struct near_match *match, const char *sought)
{
    const char *name = path_name(sought);
    *match = (struct near_match){.sought = sought, .distance = INT_MAX};
    make_plain(&match->name, name, strlen(name));
    make_plain(&match->folder, sought, (size_t)(name - sought));
}

void near_match_consider(struct near_match *match, const char *path)
{
    const char *name = path_name(path);
    struct plain_name plain;
    make_plain(&plain, name, strlen(name));
    enum difference of_names = compare(&match->name, &plain);
    if (of_names == UNRELATED)
        return;
    make_plain(&plain, path, (size_t)(name - path));
    int distance = (int)of_names * (UNRELATED + 1) + (int)compare(&match->folder, &plain);
    if (distance < match->distance) {
        match->distance = distance;
        match->count = 0;
    }
    if (distance == match->distance && match->count < NEAR_MATCH_OFFERS)
        match->offers[match->count++] = path;
}

/* The first character that looks like a space, or like nothing, and is not in `other`. Or 0. */
static int32_t find_unseen(const char *path, const char *other)
{
    while (*path) {
        int32_t code;
        size_t size = (size_t)utf8proc_iterate((const uint8_t *)path, -1, &code);
        utf8proc_category_t kind = utf8proc_category(code);
        if (code != ' ' && (kind == UTF8PROC_CATEGORY_ZS || kind == UTF8PROC_CATEGORY_CF) &&
            !memmem(other, strlen(other), path, size))
            return code;
        path += size;
    }
    return 0;
}

bool near_match_offer(const struct near_match *match, struct fault *fault)
{
    size_t room = sizeof fault->message - strlen(fault->message) - sizeof "?", given = 0;
    for (; given < match->count; given++) {
        AUTO_BUFFER struct buffer offer = {0};
        buffer_printf(&offer, "%s \"%s\"", given ? " or" : "; did you mean", match->offers[given]);
        int32_t unseen = find_unseen(match->offers[given], match->sought);
        if (unseen)
            buffer_printf(&offer, " (which has the invisible character U+%04X)", (unsigned)unseen);
        if (offer.size > room)
            break;
        fault_append(fault, offer.data);
        room -= offer.size;
    }
    fault_append(fault, given ? "?" : "");
    return given;
}
