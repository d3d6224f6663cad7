/*
 * Redis builds every function of a script anew at each call, so one that the script never uses
 * costs time for nothing.
 */
#pragma once

/*
 * Blanks out each top-level `local function` of a Lua source that no later code names, and every
 * line that is only a comment. Lines keep their numbers. A function must end with an `end` in the
 * first column, and the source may have no long strings or long comments.
 */
void pruning_blank_unused(char *source);
