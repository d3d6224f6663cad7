# shellcheck shell=bash

: "${stage:?}" "${root:?}"
# The launcher's options must match, or g++ ignores the precompiled headers.
options=(-std=gnu++23 -O2)

# g++ takes HEADER.gch for a program's first #include only, so it never changes what compiles.
precompile() {
    in_image g++ "${options[@]}" -w -x c++-header "$1" -o "$1.gch"
}

install_language() {
    echo "    precompiling C++ headers"
    precompile "/usr/include/$(in_image g++ -print-multiarch)/c++/14/bits/stdc++.h"
    precompile /usr/include/c++/14/iostream
    cp unbuffered.cpp "$stage"
    mkdir -p "$root/usr/local/lib/sandpool"
    in_image g++ "${options[@]}" -c /mnt/cpp/unbuffered.cpp -o /usr/local/lib/sandpool/unbuffered.o
}

describe() {
    printf '{"version": "%s", "libraries": {}}' "$(in_image g++ -dumpfullversion)"
}
