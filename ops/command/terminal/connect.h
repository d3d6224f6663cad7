/* Opening a client as a command line asks, with its reasons for waiting told on stderr. */
#pragma once

#include "common/client/client.h"
#include "common/config/options.h"

/*
 * `wait_s` is the text of --wait, or NULL. Exits with a usage error if that is wrong, or if `line`
 * names no usable Redis.
 */
void connect_client(struct client *client, const struct command_line *line, const char *wait_s);
