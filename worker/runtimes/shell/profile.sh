# shellcheck shell=bash
# Every bash that runs a script reads this first.

# Prints bash's own message, and then what to use instead, if there is something.
command_not_found_handle() {
    echo "${BASH_SOURCE[1]:-$0}: line ${BASH_LINENO[0]}: $1: command not found" >&2
    /usr/bin/python3 -P -m _sandpool_install not-found "$1"
    return 127
}
