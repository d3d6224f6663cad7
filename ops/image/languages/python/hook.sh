# shellcheck shell=bash
# The host's pip downloads the wheels, so its index, proxy and certificates apply and never enter
# the image. uv then installs them there offline, in a fraction of the time that pip takes.

: "${stage:?}" "${kept:?}" "${root:?}"
site_packages=/usr/local/lib/python3.11/dist-packages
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
    set -- download --dest "$stage/wheels" --find-links={"$stage/wheels","$kept"} "${target[@]}" "$@"
    host_pip "$@" --no-index 2>/dev/null || host_pip "$@"
}

# Only files with the right hash reach $stage/wheels, and the image is given no others.
fetch() {
    local sources unhashed
    /usr/bin/python3 -m venv "$stage/venv"
    gather libraries.txt >"$stage/libraries.txt"
    read_lists "$stage/libraries.txt" dependencies.txt tools.txt >"$stage/pins.txt"
    sources="^($(read_lists from-source.txt | paste -sd'|'))=="

    grep -viE "$sources" "$stage/pins.txt" | with_hashes >"$stage/wheels.txt"
    download_wheels --no-deps --require-hashes --requirement "$stage/wheels.txt"
    cp -lf "$stage"/wheels/* "$kept"

    host_pip install --no-compile --no-index --upgrade "$stage"/wheels/{setuptools,uv}-*.whl
    grep -iE "$sources" "$stage/pins.txt" >"$stage/sources.txt"
    without_hashes <"$stage/sources.txt" >"$stage/unhashed-sources.txt"
    with_hashes <"$stage/sources.txt" >"$stage/hashed-sources.txt"
    for sources in "$stage"/{,un}hashed-sources.txt; do
        [[ ! -s $sources ]] || host_pip wheel --use-pep517 --no-build-isolation --no-deps \
            --wheel-dir "$stage/wheels" --requirement "$sources"
    done

    mapfile -t unhashed < <(without_hashes <"$stage/pins.txt")
    ((${#unhashed[@]})) || return 0
    echo "warning: not pinned by hash, which ops/image/pin mends: ${unhashed[*]}" >&2
    download_wheels --constraint "$stage/pins.txt" "${unhashed[@]}"
}

install_language() {
    cp dependencies.txt inventory.py matplotlib_fonts.py "$stage"
    ln -s python3.11 "$root/usr/bin/python3"
    ln -s python3 "$root/usr/bin/python"
    in_image /mnt/python/venv/bin/uv pip install --quiet --system --break-system-packages \
        --python /usr/bin/python3 --cache-dir /mnt/python/cache --link-mode copy \
        --no-index --find-links /mnt/python/wheels \
        --requirement /mnt/python/libraries.txt --constraint /mnt/python/dependencies.txt

    # Debian's sitecustomize would hide the one that the worker provides.
    rm -f "$root"/{etc,usr/lib}/python3.11/sitecustomize.py \
        "$root"/usr/lib/python3.11/__pycache__/sitecustomize.*
    echo /opt/sandpool/site >"$root$site_packages/sandpool.pth"

    echo "    compiling Python bytecode"
    # Some wheels carry files for Python 2. What programs import is tried by inventory.py.
    in_image python3 -W ignore -m compileall -qq -j 0 -x /tests/ /usr/lib/python3.11 \
        "$site_packages" || true
    in_image env MPLCONFIGDIR=/var/cache/matplotlib python3 /mnt/python/matplotlib_fonts.py
    chmod -R a+rX "$root/var/cache/matplotlib"
}

describe() {
    in_image python3 /mnt/python/inventory.py
}
