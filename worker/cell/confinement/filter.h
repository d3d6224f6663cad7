/* The seccomp allow-list. This is the only module that uses libseccomp. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/fault.h"

/* Appends the BPF program, which answers ENOSYS to every call that is not on the list. */
int filter_compile(struct buffer *program, struct fault *fault);
