/*
 * What a worker's fork of a template does for the rest of its life. It is not in Python because
 * every page that a process writes between two forks costs it a fault.
 */
#pragma once

/*
 * Forks into each cell that the worker asks for, and reports how each child ended. Returns only in
 * a child, once that is confined, with its control socket. Exits when the worker has gone.
 */
int fork_server_serve(int worker);
