# shellcheck shell=sh
# Joins the files that standard input names, each followed by a NUL, into the file $1.
exec xargs -0 cat >"$1"
