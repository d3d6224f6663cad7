/* `sandpool run`: upload, run and download, as a chat's back end would. */
#pragma once

int run_main(int argc, char **argv);
