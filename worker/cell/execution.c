#include "worker/cell/execution.h"

#include <string.h>

void execution_add_word(struct execution *execution, const char *word)
{
    buffer_add(&execution->words, word, strlen(word) + 1);
}

void execution_add_variable(struct execution *execution, const char *name, const char *text)
{
    buffer_printf(&execution->words, "%s=", name);
    execution_add_word(execution, text);
}

bool execution_filled_disk(const struct execution *execution)
{
    return execution->disk.ran_out_of_bytes || execution->disk.ran_out_of_files;
}

void execution_free(struct execution *execution)
{
    buffer_free(&execution->words);
    capture_free(&execution->output[0]);
    capture_free(&execution->output[1]);
}
