/* IPython runs a cell that is indented as a whole, as code within a program's string often is. */
#pragma once

#include "common/base/value.h"

/* Takes the indentation of the first statement off each line that has it. `code` is a str. */
struct value *indent_remove(struct arena *arena, struct value *code);
