/*
 * One process opens one file for another that may not, over a pair of sockets. So a gateway without
 * privileges can read its keys again, whoever owns the file by then.
 */
#pragma once

/* Makes the pair; the first end answers. Like system calls, these return -1 and set errno. */
int opener_connect(int ends[2]);

/* For a socket that is readable. */
void opener_answer(int socket, const char *path);

/* Waits for the answer, and returns the file, open for reading. */
int opener_ask(int socket);
