# shellcheck shell=bash
# What ops/setup and the image build share: messages, locks, root, and the host's package settings.

say() {
    echo "==> $*" >&2
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Prints the entries of list files, one a line, without comments.
read_lists() {
    sed -E 's/#.*//; s/^\s+|\s+$//g; /^$/d' "$@"
}

# take_lock FILE HOLDER: holds the lock until this shell and its children have exited.
take_lock() {
    local lock
    exec {lock}>"$1"
    flock --nonblock "$lock" && return
    say "Waiting for $2 to finish"
    flock "$lock"
}

# as_root PURPOSE COMMAND...: sudo would drop the user's proxies, indexes and certificates, so they
# are kept by name, which keeps passwords off the command line. HOME leads to pip.conf and .npmrc.
as_root() {
    local purpose=$1 kept
    shift
    if ((EUID == 0)); then
        "$@"
        return
    fi
    command -v sudo >/dev/null || die "root is needed to $purpose, and sudo is not installed"
    say "Using sudo to $purpose"
    kept=$(compgen -e | grep -iE -e '^(HOME|XDG_CONFIG_HOME|NETRC|NODE_EXTRA_CA_CERTS)$' \
        -e '^(SANDPOOL|PIP|NPM_CONFIG|SSL_CERT)_|_PROXY$|_CA_BUNDLE$' | paste -sd,)
    sudo --preserve-env="$kept" -- "$@"
}

# host_apt_sources RELEASE...: prints sources.list lines for the mirrors that the host uses for
# Debian's own archive. A host that uses none, such as Ubuntu, gets Debian's default mirror.
host_apt_sources() {
    local options="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" main security release
    main=$(host_apt_mirror Debian)
    security=$(host_apt_mirror Debian-Security)
    if [[ -z $main ]]; then
        main=http://deb.debian.org/debian security=$main-security
    fi
    for release; do
        echo "deb $options $main $release main"
        [[ -z $security ]] || echo "deb $options $security $release-security main"
    done
}

# host_apt_mirror LABEL: the first source whose release file has Debian's origin and that label.
host_apt_mirror() {
    # shellcheck disable=SC2016  # apt expands these
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" | sed -n 1p
}

# Prints the host's proxy, certificate and log-in settings in apt.conf form.
host_apt_options() {
    local netrc netrcparts
    apt-config dump --no-empty Acquire::http Acquire::https Acquire::ForceIPv4 Acquire::ForceIPv6
    eval "$(apt-config shell netrc Dir::Etc::netrc/f netrcparts Dir::Etc::netrcparts/d)"
    echo "Dir::Etc::netrc \"$netrc\";"
    echo "Dir::Etc::netrcparts \"$netrcparts\";"
    echo 'Acquire::Retries "3";'
}
