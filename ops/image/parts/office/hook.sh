# shellcheck shell=bash

: "${stage:?}" "${root:?}"

# A first start spends a second on making a profile, so the wrapper copies this one.
bake_profile() {
    local profile=/usr/local/share/libreoffice/4
    echo text >"$stage/first.txt"
    in_image soffice "-env:UserInstallation=file://$profile" --convert-to pdf --outdir /mnt/office \
        /mnt/office/first.txt >/dev/null
    [[ -s $stage/first.pdf ]] || die "LibreOffice made no PDF"
    chmod -R a+rX "$root${profile%/4}"
}

install_part() {
    install -m 644 sandpool.xcd "$root/usr/lib/libreoffice/share/registry"
    install -m 755 soffice "$root/usr/local/bin"
    ln -s soffice "$root/usr/local/bin/libreoffice"
    ln -sf ../local/bin/soffice "$root/usr/bin/soffice"
    ln -sf ../local/bin/soffice "$root/usr/bin/libreoffice"
    bake_profile
}
