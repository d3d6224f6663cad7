/*
 * The node's children.
 *
 * A worker is pinned to one CPU and runs one program at a time. It builds cells between jobs, so
 * that a job finds one parked. A clerk does the operations that need no cell, so that they never
 * wait for a CPU. A template becomes a warm Python. None of them talks to Redis.
 */
#pragma once

/* Reads its config from the node, and serves until the node goes. Returns the exit status. */
int roles_play(const char *role);
