# shellcheck shell=bash

: "${stage:?}" "${root:?}"
fonts=$root/usr/share/fonts/truetype

# The folder is where Debian puts Microsoft's own files, so paths typed from habit lead there.
link_font_files() {
    local styles=(Regular Bold Italic BoldItalic) suffixes=("" _Bold _Italic _Bold_Italic)
    local row i long name
    mkdir "$fonts/msttcorefonts"
    read_lists font-files.txt | while read -ra row; do
        for i in "${!styles[@]}"; do
            long=${row[1]}${suffixes[i]}
            for name in "${row[i + 2]}" "${row[i + 2]^}" "$long" "${long//_/ }"; do
                ln -sf "../${row[0]}-${styles[i]}.ttf" "$fonts/msttcorefonts/$name.ttf"
            done
        done
    done
    # Stored programs name Liberation's files by their folder in Debian 12.
    mkdir -p "$fonts/liberation2"
    ln -srf "$fonts"/liberation/*.ttf "$fonts/liberation2"
}

# Locales link to each other's files, so the chosen ones are copied out before the rest go.
thin_locales() {
    local all=$stage/locale name source
    mv "$root/usr/lib/locale" "$all"
    mkdir "$root/usr/lib/locale"
    for name in C $(read_lists locales.txt); do
        source=$all/$name.utf8
        # A locale that never had another encoding has no suffix.
        [[ -d $source ]] || source=$all/$name
        cp -rlL "$source" "$root/usr/lib/locale/$name.utf8"
        # Without the suffix it is UTF-8 too, where Debian's would be a legacy encoding.
        [[ $name == C ]] || ln -s "$name.utf8" "$root/usr/lib/locale/$name"
    done
}

install_part() {
    thin_locales
    link_font_files
    install -m 644 fonts.conf "$root/etc/fonts/conf.d/31-sandpool.conf"
    in_image fc-cache --system-only --force
}
