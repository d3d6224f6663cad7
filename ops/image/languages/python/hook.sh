# shellcheck shell=bash
# The host's pip downloads the wheels, so its index, proxy and certificates apply and never enter
# the image. uv then installs them there offline, in a fraction of the time that pip takes.

: "${stage:?}" "${kept:?}" "${root:?}" "${folders:?}"
# The image is given the files in this folder and no others.
wheels=$stage/wheels
site_packages=/usr/local/lib/python3.11/dist-packages
# Debian has compiled the standard library. These are many files, of which a program reads few.
uncompiled='/tests/|/plotly/validators/|/jedi/|/onnxruntime/(transformers|tools|quantization)/'
# shellcheck source=ops/image/languages/python/target.sh
source ./target.sh

host_pip() {
    "$stage/venv/bin/pip" --quiet --disable-pip-version-check --no-input --no-cache-dir "$@"
}

# Prints the lines of hashes.txt for the pins on standard input.
with_hashes() {
    awk 'NR == FNR { wanted[$1]; next } $1 in wanted' - hashes.txt
}

# Prints the pins on standard input that hashes.txt lacks.
without_hashes() {
    awk 'NR == FNR { known[$1]; next } !($1 in known)' hashes.txt -
}

# download_wheels OPTION...: from the files of earlier builds if they suffice, else from the index.
download_wheels() {
    local target
    mapfile -t target < <(target_options "$(uname -m)")
    set -- download --dest "$wheels" --find-links={"$wheels","$kept"} "${target[@]}" "$@"
    host_pip "$@" --no-index 2>/dev/null || host_pip "$@"
}

download_hashed() {
    download_wheels --no-deps --require-hashes --requirement "$1"
}

# build_wheels LIST: a list has hashes for all of its pins or for none, as pip demands.
build_wheels() {
    [[ ! -s $1 ]] || host_pip wheel --use-pep517 --no-build-isolation --no-deps \
        --wheel-dir "$wheels" --requirement "$1"
}

# A library that was added to a list works at once, before its hashes are known.
download_unhashed() {
    local unhashed
    mapfile -t unhashed < <(without_hashes <"$stage/pins")
    ((${#unhashed[@]})) || return 0
    echo "warning: not pinned by hash, which ops/image/pin mends: ${unhashed[*]}" >&2
    download_wheels --constraint "$stage/pins" "${unhashed[@]}"
}

fetch() {
    local from_source
    /usr/bin/python3 -m venv "$stage/venv"
    mkdir "$wheels"
    gather python-libraries.txt "${folders[@]}" | read_lists libraries.txt - >"$stage/libraries.txt"
    read_lists "$stage/libraries.txt" dependencies.txt tools.txt >"$stage/pins"
    from_source="^($(read_lists from-source.txt | paste -sd'|'))=="

    # pip downloads one file at a time, so three share the list.
    grep -viE "$from_source" "$stage/pins" | with_hashes | split --number=r/3 - "$stage/third-"
    for_each download_hashed "$stage"/third-*
    cp -lf "$wheels"/* "$kept"

    host_pip install --no-compile --no-index --upgrade "$wheels"/{setuptools,uv}-*.whl
    grep -iE "$from_source" "$stage/pins" | with_hashes >"$stage/hashed-sources"
    grep -iE "$from_source" "$stage/pins" | without_hashes >"$stage/other-sources"
    for_each build_wheels "$stage"/{hashed,other}-sources
    download_unhashed
}

install_early() {
    cp dependencies.txt inventory.py matplotlib_fonts.py "$stage"
    ln -s python3.11 "$root/usr/bin/python3"
    ln -s python3 "$root/usr/bin/python"
    in_image /mnt/python/venv/bin/uv pip install --quiet --system --break-system-packages \
        --python /usr/bin/python3 --cache-dir /var/cache/uv --link-mode hardlink \
        --no-index --find-links /mnt/python/wheels \
        --requirement /mnt/python/libraries.txt --constraint /mnt/python/dependencies.txt
    rm -r "$root/var/cache/uv"

    # Debian's sitecustomize would hide the one that the worker provides.
    rm -f "$root"/{etc,usr/lib}/python3.11/sitecustomize.py \
        "$root"/usr/lib/python3.11/__pycache__/sitecustomize.*
    echo /opt/sandpool/site >"$root$site_packages/sandpool.pth"

    echo "    compiling Python bytecode"
    # Some wheels carry files for Python 2. What programs import is tried by inventory.py.
    in_image python3 -W ignore -m compileall -qq -j 0 -x "$uncompiled" "$site_packages" || true
}

# Every font is there by now.
install_language() {
    in_image env MPLCONFIGDIR=/var/cache/matplotlib python3 /mnt/python/matplotlib_fonts.py
    chmod -R a+rX "$root/var/cache/matplotlib"
}

describe() {
    in_image python3 /mnt/python/inventory.py
}
