/* `sandpool up`: a Redis, a scheduler, one node and perhaps a gateway, with their state in one
 * folder. */
#pragma once

int up_main(int argc, char **argv);
