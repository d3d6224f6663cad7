/* The steps of the verbs that move files into or out of a workspace. */
#pragma once

#include "common/client/upload.h"
#include "ops/command/cli/request.h"

/* upload_run with progress on a terminal. A signal ends the process once the upload has tidied up.
 */
struct value *transfer_upload(struct client *client, struct arena *arena, struct upload upload,
                              struct fault *fault);
struct value *transfer_send_upload(struct cli_request *request, struct fault *fault);

int transfer_prepare_copy(struct cli_request *request, struct fault *fault);

/* The job asks for no bytes, and so finds the revision from which all ranges are then fetched. */
int transfer_prepare_download(struct cli_request *request, struct fault *fault);

/* These replace the result's `data` with `saved`, a map from the job's path to the local one. */
int transfer_finish_download(struct cli_request *request, struct value *result,
                             struct fault *fault);
int transfer_finish_view(struct cli_request *request, struct value *result, struct fault *fault);
