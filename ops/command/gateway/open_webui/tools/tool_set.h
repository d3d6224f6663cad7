/*
 * The tools that Open WebUI offers its model: those of schemas/tools.json, changed by these keys of
 * adaptation.json.
 *
 *   rewording      Texts to replace. A tool gets another name where Open WebUI refreshes its file
 *                  browser for that name, or has a tool of its own with ours. Other phrases would
 *                  be untrue there.
 *   routes         Open Terminal's route for a tool. The others are at /tools/NAME.
 *   arguments      Open Terminal's name for an argument.
 *   paths          The OpenAPI paths of tools that are no operation of the pool.
 *   system_prompt  A template that follows the pool's own.
 *
 * `facts` is the result of `capabilities`.
 */
#pragma once

#include "common/base/value.h"

/* A tool in the shape of tools.json, or NULL. It lasts as long as the process. */
const struct value *tool_set_find(const char *route);
/* The OpenAPI document, of which Open WebUI makes one tool for each operation. */
struct value *tool_set_document(struct arena *arena, const struct value *facts);
/* The template also knows the facts `per_chat` and `per_user`. */
char *tool_set_prompt(struct arena *arena, const struct value *facts);
