/* Myers's greedy algorithm, on one window of lines after another so that its cost is bounded. */
#include "worker/operations/edit/comparison.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW_LINES = 8192, MAX_STEPS = 2048, MAX_RETREAT = 256, UNREACHED = -1 };

struct walk {
    struct comparison *comparison;
    struct arena *arena;
    struct span text[2]; /* without the lines that both end in */
    size_t at[2], line[2];
    size_t room, changed_lines;
};

struct window {
    uint64_t *hashes[2];
    int lines[2];
    bool last[2]; /* it reaches the end of that text */
    /* For each number of steps and each diagonal, the lines of the first text that are passed. */
    int *reach;
};

/* The end of a path. Its diagonal is the lines removed less the lines added. */
struct tip {
    int steps, diagonal;
};

size_t comparison_next_line(struct span text, size_t at)
{
    const char *end = memchr(text.data + at, '\n', text.size - at);
    return end ? (size_t)(end - text.data) + 1 : text.size;
}

static void drop_common_end(struct span text[2])
{
    size_t a = text[0].size, b = text[1].size;
    while (a && b && text[0].data[a - 1] == text[1].data[b - 1]) {
        a--;
        b--;
    }
    bool whole = (!a || text[0].data[a - 1] == '\n') && (!b || text[1].data[b - 1] == '\n');
    size_t partial = whole ? 0 : comparison_next_line(text[0], a) - a;
    text[0].size = a + partial;
    text[1].size = b + partial;
}

static bool pass_equal_line(struct walk *walk)
{
    size_t *at = walk->at, size = comparison_next_line(walk->text[0], at[0]) - at[0];
    if (!size || comparison_next_line(walk->text[1], at[1]) - at[1] != size ||
        memcmp(walk->text[0].data + at[0], walk->text[1].data + at[1], size) != 0)
        return false;
    for (int side = 0; side < 2; side++) {
        at[side] += size;
        walk->line[side]++;
    }
    return true;
}

static void pass_changed_line(struct walk *walk, enum side side)
{
    struct comparison *all = walk->comparison;
    if (!all->count || all->differences[all->count - 1].side[side].to != walk->at[side]) {
        all->differences = arena_extend(walk->arena, all->differences, all->count, &walk->room,
                                        sizeof *all->differences);
        for (int i = 0; i < 2; i++)
            all->differences[all->count].side[i] =
                (struct stretch){walk->at[i], walk->at[i], walk->line[i], 0};
        all->count++;
    }
    struct stretch *stretch = &all->differences[all->count - 1].side[side];
    stretch->to = walk->at[side] = comparison_next_line(walk->text[side], walk->at[side]);
    stretch->lines++;
    walk->line[side]++;
    walk->changed_lines++;
}

static uint64_t hash_line(const char *data, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, data + at, size - at < sizeof word ? size - at : sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

static void fill_window(struct window *window, const struct walk *walk, enum side side)
{
    struct span text = walk->text[side];
    size_t at = walk->at[side];
    while (at < text.size && window->lines[side] < WINDOW_LINES) {
        size_t next = comparison_next_line(text, at);
        window->hashes[side][window->lines[side]++] = hash_line(text.data + at, next - at);
        at = next;
    }
    window->last[side] = at == text.size;
}

static int *reach(const struct window *window, struct tip tip)
{
    return &window->reach[tip.steps * (tip.steps + 1) / 2 + (tip.diagonal + tip.steps) / 2];
}

/* Returns where the best step onto a tip lands, and sets the side whose line it passes. */
static int step_onto(const struct window *window, struct tip tip, enum side *side)
{
    int removing = UNREACHED, adding = UNREACHED;
    if (tip.diagonal > -tip.steps) {
        int x = *reach(window, (struct tip){tip.steps - 1, tip.diagonal - 1});
        removing = x != UNREACHED && x < window->lines[0] ? x + 1 : UNREACHED;
    }
    if (tip.diagonal < tip.steps) {
        int x = *reach(window, (struct tip){tip.steps - 1, tip.diagonal + 1});
        adding = x - tip.diagonal <= window->lines[1] ? x : UNREACHED;
    }
    *side = removing > adding ? SIDE_BEFORE : SIDE_AFTER;
    return removing > adding ? removing : adding;
}

/* Returns whether the path has come to the end of both texts, or to an edge of the window. */
static bool extend(const struct window *window, struct tip tip)
{
    enum side side;
    int x = tip.steps ? step_onto(window, tip, &side) : 0, y = x - tip.diagonal;
    while (x != UNREACHED && x < window->lines[0] && y < window->lines[1] &&
           window->hashes[0][x] == window->hashes[1][y]) {
        x++;
        y++;
    }
    *reach(window, tip) = x;
    bool a = x == window->lines[0], b = x != UNREACHED && y == window->lines[1];
    return (a && b) || (a && !window->last[0]) || (b && !window->last[1]);
}

/* Of the paths that got furthest, the one that is best placed to reach the window's corner. */
static struct tip most_promising(const struct window *window, int steps)
{
    struct tip best = {steps, 0};
    int best_score = INT32_MIN, goal = window->lines[0] - window->lines[1];
    for (struct tip tip = {steps, -steps}; tip.diagonal <= steps; tip.diagonal += 2) {
        int x = *reach(window, tip);
        int score = (2 * x - tip.diagonal) * 4 * WINDOW_LINES - abs(tip.diagonal - goal);
        if (x != UNREACHED && score > best_score) {
            best_score = score;
            best = tip;
        }
    }
    return best;
}

static struct tip find_path(const struct window *window, int most_steps)
{
    for (int steps = 0; steps <= most_steps; steps++)
        for (struct tip tip = {steps, -steps}; tip.diagonal <= steps; tip.diagonal += 2)
            if (extend(window, tip))
                return tip;
    return most_promising(window, most_steps);
}

static struct tip step_back(struct tip tip, enum side side)
{
    return (struct tip){tip.steps - 1, tip.diagonal + (side == SIDE_AFTER ? 1 : -1)};
}

/* The steps after a path's last equal line were taken blind, so the next window takes them anew. */
static struct tip retreat(const struct window *window, struct tip end)
{
    enum side side = SIDE_BEFORE;
    for (struct tip tip = end; tip.steps && end.steps - tip.steps < MAX_RETREAT;
         tip = step_back(tip, side))
        if (step_onto(window, tip, &side) < *reach(window, tip))
            return tip;
    return end;
}

static void follow_path(struct walk *walk, const struct window *window, struct tip tip)
{
    int x = 0;
    if (tip.steps) {
        enum side side;
        x = step_onto(window, tip, &side);
        follow_path(walk, window, step_back(tip, side));
        pass_changed_line(walk, side);
    }
    for (; x < *reach(window, tip); x++) {
        /* Equal hashes are no proof. */
        if (!pass_equal_line(walk)) {
            pass_changed_line(walk, SIDE_BEFORE);
            pass_changed_line(walk, SIDE_AFTER);
        }
    }
}

static void compare_window(struct walk *walk)
{
    AUTO_FREE uint64_t *hashes = must_resize(NULL, sizeof *hashes * 2 * WINDOW_LINES);
    struct window window = {.hashes = {hashes, hashes + WINDOW_LINES}};
    fill_window(&window, walk, SIDE_BEFORE);
    fill_window(&window, walk, SIDE_AFTER);
    size_t steps = (size_t)min_of(window.lines[0] + window.lines[1], MAX_STEPS);
    AUTO_FREE int *table = window.reach =
        must_resize(NULL, sizeof *table * (steps + 1) * (steps + 2) / 2);
    follow_path(walk, &window, retreat(&window, find_path(&window, (int)steps)));
}

void comparison_make(struct comparison *comparison, struct arena *arena, size_t most_lines)
{
    struct walk walk = {comparison, arena, {comparison->text[0], comparison->text[1]}};
    while (pass_equal_line(&walk))
        continue;
    struct span rest[2];
    for (int side = 0; side < 2; side++)
        rest[side] = (struct span){walk.text[side].data + walk.at[side],
                                   walk.text[side].size - walk.at[side]};
    drop_common_end(rest);
    for (int side = 0; side < 2; side++)
        walk.text[side].size = walk.at[side] + rest[side].size;
    while (walk.changed_lines <= most_lines &&
           (walk.at[0] < walk.text[0].size || walk.at[1] < walk.text[1].size))
        if (!pass_equal_line(&walk))
            compare_window(&walk);
}
