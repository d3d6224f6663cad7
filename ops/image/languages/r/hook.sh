# shellcheck shell=bash disable=SC2154  # assemble sets $stage

describe() {
    cp inventory.R "$stage"
    in_image Rscript /mnt/r/inventory.R
}
