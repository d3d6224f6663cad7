# shellcheck shell=bash
# The host's pip downloads the wheels, so its index, proxy and certificates apply and never enter
# the image. The image's own Python then installs them offline.

: "${stage:?}" "${kept:?}" "${root:?}"
installer=pip==24.3.1
site_packages=/usr/local/lib/python3.11/dist-packages

host_pip() {
    "$stage/venv/bin/pip" --quiet --disable-pip-version-check --no-input --no-cache-dir "$@"
}

# The host's Python may be another version, so name the image's: 3.11 on glibc 2.36.
download_wheels() {
    local machine
    machine=$(uname -m)
    host_pip download --dest "$kept" --find-links "$kept" --only-binary :all: \
        --python-version 3.11 --implementation cp \
        --platform=manylinux{_2_{36..5},2014,2010,1}_"$machine" \
        --requirement libraries.txt --requirement dependencies.txt "$installer" "$@"
}

fetch() {
    local name
    /usr/bin/python3 -m venv "$stage/venv"
    download_wheels --no-index 2>/dev/null && return
    for name in $(read_lists from-source.txt); do
        host_pip wheel --use-pep517 --no-deps --wheel-dir "$kept" \
            --constraint libraries.txt --constraint dependencies.txt "$name"
    done
    download_wheels
}

install_language() {
    cp -rl "$kept" "$stage/wheels"
    cp libraries.txt dependencies.txt inventory.py "$stage"
    in_image python3 "/mnt/python/wheels/${installer/==/-}-py3-none-any.whl/pip" install --quiet \
        --break-system-packages --root-user-action ignore --no-cache-dir --no-compile \
        --no-index --find-links /mnt/python/wheels \
        --requirement /mnt/python/libraries.txt --constraint /mnt/python/dependencies.txt

    # Debian's sitecustomize would hide the one that the worker provides.
    rm -f "$root"/{etc,usr/lib}/python3.11/sitecustomize.py \
        "$root"/usr/lib/python3.11/__pycache__/sitecustomize.*
    echo /opt/sandpool/site >"$root$site_packages/sandpool.pth"

    echo "    compiling Python bytecode"
    in_image python3 -W ignore -m compileall -q -j 0 -x /tests/ /usr/lib/python3.11 "$site_packages"
    in_image env MPLCONFIGDIR=/var/cache/matplotlib python3 -c 'import matplotlib.font_manager'
    chmod -R a+rX "$root/var/cache/matplotlib"
}

describe() {
    in_image python3 /mnt/python/inventory.py
}
