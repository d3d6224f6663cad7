#include "tests/unit/unit.h"

#include "common/base/text.h"
#include "worker/operations/edit/comparison.h"
#include "worker/operations/edit/diff.h"
#include "worker/operations/edit/replacement.h"

static const char *const pieces[] = {"a", "b", "é", "東", " ", "\n", "\n", "\r\n", "\r"};

static struct span span(const char *text)
{
    return (struct span){text, strlen(text)};
}

static char *unified(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    lines_unify(&out, span(text));
    return arena_text(arena, buffer_text(&out));
}

/* Returns the new text, or the fault's message. */
static char *edit(struct arena *arena, const char *text, const char *old, const char *new, bool all)
{
    AUTO_BUFFER struct buffer out = {0};
    struct fault fault;
    struct replacement replacement = {"f", span(old), span(new), all, 1};
    bool failed = replacement_apply(&replacement, span(text), &out, &fault) < 0;
    return arena_text(arena, failed ? fault.message : buffer_text(&out));
}

static void line_ends_are_kept(void **state)
{
    static const char *const cases[][4] = {
        {"a\r\nb\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\n"},
        {"a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n"},
        {"a\rb\r", "b", "b\nc", "a\rb\rc\r"},
        {"a\r\nb\nc\rd", "a\nb\nc\nd", "A\nb\nc\nD", "A\r\nb\nc\rD"},
        {"a\rb\n", "b", "", "a\r\n\n"},
        {"a", "a", "a\r\nb", "a\r\nb"},
    };
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(edit(&arena, cases[i][0], cases[i][1], cases[i][2], false),
                            cases[i][3]);
}

static void overlapping_matches_are_ambiguous(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    assert_contains(edit(&arena, "x\nx\nx\n", "x\nx", "y", false),
                    "2 times in \"f\", at lines 1, 2");
}

static char *replace_plainly(struct arena *arena, const char *text, const char *old,
                             const char *new)
{
    const char *match = strstr(text, old);
    return match ? arena_printf(arena, "%.*s%s%s", (int)(match - text), text, new,
                                replace_plainly(arena, match + strlen(old), old, new))
                 : arena_text(arena, text);
}

static void an_edit_is_a_plain_replacement_apart_from_line_ends(void **state)
{
    for (int round = 0; round < ROUNDS * 4; round++) {
        AUTO_ARENA struct arena arena = {0};
        char *text = random_text(&arena, pieces, COUNT_OF(pieces), 40);
        char *old = random_text(&arena, pieces, COUNT_OF(pieces), round % 2 ? 3 : 20);
        char *new = random_text(&arena, pieces, COUNT_OF(pieces), 4);
        char *result = edit(&arena, text, old, new, true);
        assert_true(text_is_valid(result, strlen(result)));
        if (!*old || !strstr(unified(&arena, text), unified(&arena, old))) {
            assert_contains(result, *old ? "old is not in" : "old is empty");
            continue;
        }
        assert_string_equal(unified(&arena, result),
                            replace_plainly(&arena, unified(&arena, text), unified(&arena, old),
                                            unified(&arena, new)));
        assert_string_equal(edit(&arena, text, old, old, true), text);
    }
}

/* Checks that the differences lead from one text to the other, and returns their lines. */
static size_t changed_lines(struct arena *arena, const char *before, const char *after)
{
    AUTO_BUFFER struct buffer rebuilt = {0};
    struct comparison comparison = {.text = {span(before), span(after)}};
    comparison_make(&comparison, arena, SIZE_MAX);
    size_t at = 0, lines = 0;
    for (size_t i = 0; i < comparison.count; i++) {
        const struct stretch *side = comparison.differences[i].side;
        buffer_add(&rebuilt, before + at, side[0].from - at);
        buffer_add(&rebuilt, after + side[1].from, side[1].to - side[1].from);
        at = side[0].to;
        lines += side[0].lines + side[1].lines;
    }
    buffer_add_text(&rebuilt, before + at);
    assert_bytes(&rebuilt, after, strlen(after));
    return lines;
}

/* For lines of two bytes. */
static size_t fewest_changes(const char *a, const char *b)
{
    size_t n = strlen(a) / 2, m = strlen(b) / 2, cost[32][32] = {0};
    for (size_t i = 0; i <= n; i++)
        for (size_t j = 0; j <= m; j++)
            cost[i][j] = !i || !j ? i + j
                         : a[2 * i - 2] == b[2 * j - 2]
                             ? cost[i - 1][j - 1]
                             : 1 + (size_t)min_of((int64_t)cost[i - 1][j], (int64_t)cost[i][j - 1]);
    return cost[n][m];
}

static const char *const short_lines[] = {"a\n", "b\n", "c\n"};

static void a_comparison_is_right_and_minimal(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena arena = {0};
        char *a = random_text(&arena, short_lines, 3, 30),
             *b = random_text(&arena, short_lines, 3, 30);
        assert_int_equal(changed_lines(&arena, a, b), fewest_changes(a, b));
        changed_lines(&arena, random_text(&arena, pieces, COUNT_OF(pieces), 12),
                      random_text(&arena, pieces, COUNT_OF(pieces), 12));
    }
}

static void a_comparison_is_right_across_windows(void **state)
{
    for (int round = 0; round < 4; round++) {
        AUTO_ARENA struct arena arena = {0};
        changed_lines(&arena, random_text(&arena, short_lines, 3, 40000),
                      random_text(&arena, short_lines, 3, 40000));
    }
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer before = {0};
    AUTO_BUFFER struct buffer after = {0};
    for (int line = 0; line < 50000; line++) {
        buffer_printf(&before, "%d\n", line);
        buffer_printf(&after, "%d%s\n", line, line % 10 ? "" : "!\nnew");
    }
    assert_int_equal(changed_lines(&arena, before.data, after.data), 15000);
}

static void a_diff_stays_within_its_bound(void **state)
{
    for (int round = 0; round < ROUNDS / 10; round++) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer diff = {0};
        size_t kinds = round % 2 ? 5 : COUNT_OF(pieces), bound = random_below(2000);
        diff_write(&diff, "f", span(random_text(&arena, pieces, kinds, 900)),
                   span(random_text(&arena, pieces, kinds, 900)), bound);
        assert_true(diff.size <= bound);
        assert_true(text_is_valid(buffer_text(&diff), diff.size));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_ends_are_kept),
        cmocka_unit_test(overlapping_matches_are_ambiguous),
        cmocka_unit_test(an_edit_is_a_plain_replacement_apart_from_line_ends),
        cmocka_unit_test(a_comparison_is_right_and_minimal),
        cmocka_unit_test(a_comparison_is_right_across_windows),
        cmocka_unit_test(a_diff_stays_within_its_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
