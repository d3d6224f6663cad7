# shellcheck shell=bash disable=SC2154  # assemble sets $root and $stage

java_classes=/usr/local/lib/sandpool/java

# Replaces the JDK's default class-data archive with one that also holds the compiler. It has no
# class path, so every JVM in the image maps it without being told.
bake_class_archive() {
    local record=(in_image java -Xshare:off)
    mkdir "$stage/out"
    "${record[@]}" -XX:DumpLoadedClassList=/mnt/java/compile.list -cp "$java_classes" \
        Compile /mnt/java/Training.java /mnt/java/out /mnt/java/out
    "${record[@]}" -XX:DumpLoadedClassList=/mnt/java/source.list /mnt/java/Training.java >/dev/null
    cat "$root"/usr/lib/jvm/java-21-openjdk-*/lib/classlist "$stage"/*.list |
        sed -E 's/ id: [0-9]+$//; /^#| source: |(^| )(Compile|Training)/d' |
        awk '!seen[$0]++' >"$stage/classes"
    in_image java -Xshare:dump -XX:SharedClassListFile=/mnt/java/classes >/dev/null
    in_image java -Xshare:on --version >/dev/null
}

install_language() {
    install -m 755 java javac "$root/usr/local/bin"
    cp Compile.java Training.java "$stage"
    in_image javac -Xlint:all -Werror -XDstringConcat=inline -d "$java_classes" /mnt/java/Compile.java
    bake_class_archive
}

describe() {
    sed -n 's/^JAVA_VERSION=\(.*\)/{"version": \1, "libraries": {}}/p' \
        "$root"/usr/lib/jvm/java-21-openjdk-*/release
}
