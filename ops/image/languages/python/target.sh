# shellcheck shell=bash

# target_options MACHINE: prints the options that make pip choose wheels for the image's Python,
# 3.11 on glibc 2.41, whatever the host's is.
target_options() {
    printf '%s\n' --only-binary=:all: --python-version=3.11 --implementation=cp \
        --platform=manylinux{_2_{41..5},2014,2010,1}_"$1"
}
