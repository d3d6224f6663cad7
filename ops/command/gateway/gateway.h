/* `sandpool gateway`: serves the pool over HTTP, as a client of the wire that keeps no state. */
#pragma once

int gateway_main(int argc, char **argv);
