# shellcheck shell=bash

describe() {
    # shellcheck disable=SC2016  # the image's bash expands it
    in_image bash -c 'printf "{\"version\": \"%s\", \"libraries\": {}}" "${BASH_VERSION%%(*}"'
}
