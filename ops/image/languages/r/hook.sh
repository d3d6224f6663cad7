# shellcheck shell=bash

: "${stage:?}"

install_language() {
    cp -r tidyverse "$stage"
    in_image R CMD INSTALL --no-docs --no-test-load /mnt/r/tidyverse 2>"$stage/log" ||
        die "$(cat "$stage/log")"
}

describe() {
    local listed
    cp inventory.R "$stage"
    mapfile -t listed < <(read_lists packages.txt | sed -n 's/^r-cran-//p')
    in_image Rscript /mnt/r/inventory.R tidyverse "${listed[@]}"
}
