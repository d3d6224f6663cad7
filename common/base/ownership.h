/* Makes files usable by a root that has no capability, which must own them like any other user. */
#pragma once

/*
 * Makes root the owner of `dir`/`name` and lets the owner read and write it. It follows no link,
 * and takes no permission away. If `name` needed that, so may all that is beneath it; otherwise it
 * looks only `depth` levels down. Work that is interrupted is found again by the next call.
 * Returns how many files it changed, or -1 with errno.
 */
long ownership_take_tree(int dir, const char *name, int depth);

/* The same for the folder itself, and nothing in it. */
long ownership_take_folder(int dir);
