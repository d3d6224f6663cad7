# shellcheck shell=bash
line="$1 $SRANDOM"
echo "$line"
mapfile -t lines <log.txt
printf '%s\n' "${lines[@]::${#lines[@]}-1}" "$line" END >log.txt
[[ $2 == 0 ]] || sleep "$2"
