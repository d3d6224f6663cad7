/* The routes through which Open WebUI learns the model's tools and prompt, and calls the tools. */
#pragma once

#include "ops/command/gateway/http/request.h"

int model_describe_tools(struct http_request *request);
int model_give_prompt(struct http_request *request);
/* Calls the tool whose route is the parameter `route`, and refuses if there is none. */
int model_call_tool(struct http_request *request);
