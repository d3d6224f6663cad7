/* The file browser's routes for the bytes of one file. */
#pragma once

#include "ops/command/gateway/http/request.h"

int contents_upload(struct http_request *request);
/* The bytes, or with `preview=true` a PDF of a document or a deck. */
int contents_view(struct http_request *request);
/* The whole text, for the viewer and the editor. */
int contents_read(struct http_request *request);
/* A page for the frame of the HTML preview, or something that the page loads. */
int contents_serve(struct http_request *request);
/* The model's tool `display_file`. Open WebUI then fetches the file by the routes above. */
int contents_display(struct http_request *request);
