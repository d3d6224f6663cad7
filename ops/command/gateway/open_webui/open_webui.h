/* The API of an Open Terminal server, as Open WebUI uses it. ops/docs/open-webui.md describes it.
 */
#pragma once

#include "ops/command/gateway/http/api.h"

extern const struct gateway_api open_webui_api;
