/* `sandpool usage`: jobs, run time and CPU time by tenant and day. */
#pragma once

int usage_main(int argc, char **argv);
