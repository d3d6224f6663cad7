/* The verbs of `sandpool`. Each takes the arguments from its own name on and returns the exit code.
 */
#pragma once

int up_main(int argc, char **argv);
int run_main(int argc, char **argv);
int replay_main(int argc, char **argv);
int batch_main(int argc, char **argv);
int status_main(int argc, char **argv);
int dashboard_main(int argc, char **argv);
int explain_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
