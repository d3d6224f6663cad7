# shellcheck shell=bash

: "${root:?}"

install_part() {
    install -m 755 pandoc "$root/usr/local/bin"
    install -m 644 page.css "$root/usr/local/share/pandoc-page.css"
}
