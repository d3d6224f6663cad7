/* The program of a plain cell, in the child that an init has forked for it. */
#pragma once

/* Parks on the control socket, and then executes the command line that it is sent. */
_Noreturn void parked_command_serve(void);
