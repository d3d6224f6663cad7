/* What the machine offers a hypervisor. */
#pragma once

#include "common/base/fault.h"

/*
 * Whether to use KVM, for a `platform` of "kvm", "auto" or any other: 1 or 0, or -1 with a fault if
 * it is asked for and cannot be used.
 */
int virtualisation_choose(const char *platform, struct fault *fault);
