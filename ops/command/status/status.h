/* `sandpool status`: the dashboard's snapshot, for a terminal. */
#pragma once

int status_main(int argc, char **argv);
