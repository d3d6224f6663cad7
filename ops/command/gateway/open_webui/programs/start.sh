# shellcheck shell=sh
# The program is on standard input. -P keeps a user's file from being imported as a library.
exec python -P - "$@"
