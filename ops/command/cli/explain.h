/* `sandpool explain`: overrides the setting explain_actions in a running pool. */
#pragma once

int explain_main(int argc, char **argv);
