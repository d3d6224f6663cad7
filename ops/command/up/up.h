/* `sandpool up`: a Redis, a scheduler and one node, with all their state in one folder. */
#pragma once

int up_main(int argc, char **argv);
