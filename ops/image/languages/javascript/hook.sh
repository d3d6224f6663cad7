# shellcheck shell=bash
# The host's npm downloads what package-lock.json pins, so its registry, proxy and certificates
# apply and never enter the image. The libraries are plain JavaScript: no install script runs.

: "${stage:?}" "${kept:?}" "${root:?}"
baked=/usr/local/lib/node

fetch() {
    command -v npm >/dev/null || die "npm is not installed; run: make setup"
    cp package.json package-lock.json "$stage"
    (cd "$stage" && npm ci --cache "$kept" --prefer-offline --ignore-scripts --no-bin-links \
        --no-audit --no-fund --no-update-notifier --loglevel error >/dev/null)
}

# A snapshot fits one heap size, so there is one for each usual memory limit.
bake_snapshots() {
    local memory
    for memory in 256 512 1024 2048 4096; do
        in_image /usr/bin/node --max-old-space-size=$memory --expose-internals --no-warnings \
            --snapshot-blob "$baked/snapshot-$memory" --build-snapshot /mnt/javascript/snapshot.cjs
    done
    sed -nE '/^(flags|Features)\s*:/{p;q}' /proc/cpuinfo >"$root$baked/processor"
}

install_language() {
    cp snapshot.cjs inventory.cjs "$stage"
    install -D -m 644 -t "$root$baked" package.json
    install -m 755 node "$root/usr/local/bin/node"
    ln -s node "$root/usr/local/bin/nodejs"

    # Both `require` and `import` look in /node_modules from any folder; `import` ignores NODE_PATH.
    find "$stage/node_modules" -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.[cm]ts' \
        -o -name '*.bare' \) -delete
    cp -r --no-preserve=mode,ownership "$stage/node_modules" "$root/node_modules"
    bake_snapshots
}

describe() {
    in_image /usr/bin/node /mnt/javascript/inventory.cjs
}
