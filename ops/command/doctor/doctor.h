/* `sandpool doctor`: runs every check, and says how to mend each that does not pass. */
#pragma once

int doctor_main(int argc, char **argv);
