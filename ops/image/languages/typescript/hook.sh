# shellcheck shell=bash

# The version is that of esbuild, which takes the types out.
describe() {
    printf '{"version": "esbuild %s"}' "$(in_image esbuild --version)"
}
