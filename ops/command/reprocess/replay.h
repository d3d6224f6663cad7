/* `sandpool replay`: run each stored run again, change nothing, and report what differs. */
#pragma once

int replay_main(int argc, char **argv);
