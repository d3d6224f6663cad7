# shellcheck shell=bash

: "${stage:?}" "${root:?}"
release=1.24
goroot=/usr/lib/go-$release

# With this setting, which programs get too, go keeps the compiled standard library in GOROOT and
# not in a cache that must be writable.
image_go() {
    in_image env GODEBUG=installgoroot=all GOCACHE=/mnt/go/cache go "$@"
}

install_early() {
    rm -rf "$root"{/usr/share/go-$release,$goroot}/{api,test}
    find "$root/usr/share/go-$release" \( -name testdata -o -name '*_test.go' \) -prune \
        -exec rm -rf {} +
    install -m 644 go.env "$root$goroot/go.env"
    ln -s "$goroot"/bin/{go,gofmt} "$root/usr/local/bin"

    echo "    compiling Go's standard library"
    image_go install std
    mkdir -p "$root/usr/local/lib/sandpool/go"
    ln -s "$(image_go env GOTOOLDIR)"/{compile,link} "$root/usr/local/lib/sandpool/go"
    image_go list -f '{{if .Target}}packagefile {{.ImportPath}}={{.Target}}{{end}}' std \
        >"$root/usr/local/lib/sandpool/go/importcfg"
}

describe() {
    local version
    version=$(image_go env GOVERSION)
    printf '{"version": "%s", "libraries": {}}' "${version#go}"
}
