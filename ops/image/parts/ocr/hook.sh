# shellcheck shell=bash

# osd is no language: it finds which way up a page is.
describe() {
    in_image tesseract --list-langs | sed '1d; /^osd$/d' |
        in_image jq --raw-input --null-input '{ocr_languages: [inputs]}'
}
