#!/bin/bash
mode=$1
shift
printf 'Maß 東'
case $mode in
copy)
    { printf 'Maß 東: ' && cat 'Größe 京.txt'; } >'Maß 東.txt'
    printf '[%s]' "$@"
    echo
    cat
    date -d @1700000000 +%H:%M
    ;;
fail)
    echo 'kaputt 東' >&2
    exit 3
    ;;
spin)
    touch started
    while :; do :; done
    ;;
hoard)
    dd if=/dev/zero bs=1G count=1 status=none | wc -c >/dev/null
    ;;
esac
