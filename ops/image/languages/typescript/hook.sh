# shellcheck shell=bash

: "${root:?}"

# `node` runs TypeScript itself. These are the commands that people type for it.
install_language() {
    ln -s node "$root/usr/local/bin/tsx"
    ln -s node "$root/usr/local/bin/ts-node"
}

# The version is that of esbuild, which takes the types out.
describe() {
    printf '{"version": "esbuild %s"}' "$(in_image esbuild --version)"
}
