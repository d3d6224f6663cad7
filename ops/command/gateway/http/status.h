/*
 * The HTTP status of each error code. Besides those of the wire there are `invalid_request`,
 * `unauthorized`, `method_not_allowed`, `too_slow`, `range_not_satisfiable` and `unavailable`.
 */
#pragma once

#include "common/base/value.h"

/* NULL counts as `unavailable`, and an unknown code is a 400. */
unsigned status_of_code(const char *code);
/* 200 unless the job was rejected or the pool failed: a program that fails is no refusal. */
unsigned status_of_result(const struct value *result);
