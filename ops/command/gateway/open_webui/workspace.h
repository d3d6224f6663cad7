/*
 * Whose workspace a request means, and which of its paths. Open WebUI's server names the user, and
 * in per-chat mode the chat. The browser can choose the chat's id, so it counts only with the user.
 */
#pragma once

#include "ops/command/gateway/pool/listing.h"

#define WORKSPACE_PER_CHAT_PREFIX "/open-webui/per-chat"

/* Sets the request's user, if it names one. */
void workspace_identify(struct http_request *request);
bool workspace_has_per_chat_url(const struct http_request *request);
/* The header that names a chat or an automation, or NULL. */
const char *workspace_context(const struct http_request *request);

/* The conversation. Here and below, a failure is NULL with the request's fault. */
const char *workspace_name(struct http_request *request);
struct value *workspace_job(struct http_request *request, const char *op);
int workspace_list(struct http_request *request, struct listing *listing);

/* Clean paths, from the argument `name` of the query or of a body. The top folder is "". */
const char *workspace_path(struct http_request *request, const struct value *from,
                           const char *name);
const char *workspace_folder(struct http_request *request, const struct value *from,
                             const char *name);
/* The same for a value at hand. */
const char *workspace_clean_folder(struct http_request *request, const struct value *given,
                                   const char *name);
/* The form in which Open WebUI wants every path. */
const char *workspace_absolute(struct http_request *request, const char *path);
/* {path: its absolute form}, with which most answers begin. */
struct value *workspace_about(struct http_request *request, const char *path);
