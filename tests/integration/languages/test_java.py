"""Java as models write it, and a JVM that fits the run."""

import pytest

from support import changes, outcome

HELLO = 'public static void main(String[] args) { System.out.print("Maß 東"); }'

SHAPES = {
    "package line": f"package com.example.app; public class Report {{ {HELLO} }}",
    "helper first": f"class Helper {{}} class Größe {{ {HELLO} }}",
    "several public": f"public record Row(int n) {{}} public class Report {{ {HELLO} }}",
    "nested": f"class Outer {{ static class Inner {{ {HELLO.replace('[]', '...')} }} }}",
    "two mains": f"class A {{ public static void main(String[] a) {{}} }} class Main {{{HELLO}}}",
}


def program(body):
    return f"class Main {{ public static void main(String[] args) throws Exception {{\n{body}\n}}}}"


@pytest.mark.parametrize("shape", SHAPES)
def test_any_layout_of_classes_runs(chat, shape):
    result = chat.run(SHAPES[shape], "java")
    assert (result["stdout"], result["stderr"], changes(result)) == ("Maß 東", "", {})


def test_other_sources_are_found_from_the_workspace_and_the_package_root(chat):
    chat.upload(
        {
            "Top.java": "public class Top { static int n = 1; }",
            "src/util/Two.java": "package util; public class Two { public static int n = 2; }",
            "src/app/my 東.java": "package app;" + program("System.out.print(util.Two.n);"),
        }
    )
    assert chat.output(program("System.out.print(Top.n);"), "java") == "1"
    result = chat.call("run", path="src/app/my 東.java")
    assert (result["stdout"], result["stderr"], changes(result)) == ("2", "", {})


def test_errors_name_the_file_and_line(chat):
    result = chat.run(program('int n = "one";'), "java", path="sums.java")
    assert outcome(result)[1] == "compile_error"
    assert "sums.java:2: error" in result["stderr"]
    result = chat.run(program('throw new Error("東");'), "java", path="sums.java")
    assert outcome(result)[1] == "nonzero_exit"
    assert result["stderr"].endswith("Error: 東\n\tat Main.main(sums.java:2)\n")


def test_a_program_without_main_is_told_so(chat):
    result = chat.run("class Library {}", "java")
    assert outcome(result)[1] == "compile_error"
    assert "public static void main" in result["stderr"]


def test_large_arrays_fit_beside_much_garbage(chat):
    body = """
        byte[] kept = new byte[200 << 20];
        java.util.Arrays.fill(kept, (byte) 1);
        byte[][] recent = new byte[80][];
        for (int i = 0; i < 2000; i++) recent[i % 80] = new byte[1 << 20];
        System.out.print(kept[kept.length - 1]);
    """
    assert chat.output(program(body), "java") == "1"


def test_endless_allocation_is_out_of_memory(chat):
    body = """
        System.out.print("begun");
        var all = new java.util.LinkedList<long[]>();
        while (true) all.add(new long[8]);
    """
    result = chat.run(program(body), "java")
    assert (outcome(result)[1], result["stdout"]) == ("out_of_memory", "begun")


def test_text_is_drawn_without_a_display(chat):
    body = """
        var image = new java.awt.image.BufferedImage(90, 30, 1);
        image.createGraphics().drawString("Maß", 5, 20);
        javax.imageio.ImageIO.write(image, "png", new java.io.File("東.png"));
    """
    result = chat.run(program(body), "java")
    assert (result["stderr"], changes(result)) == ("", {"東.png": "created"})


def test_the_tools_work_from_a_shell_with_the_compiler_in_the_shared_archive(chat):
    chat.upload({"Main.java": SHAPES["two mains"].replace("class A", "class Unused")})
    result = chat.shell("javac -d /tmp/out Main.java && java -Xmx32m -cp /tmp/out Main")
    assert (result["stdout"], result["stderr"], changes(result)) == ("Maß 東", "", {})
    loaded = chat.output("java -Xlog:class+load Main.java | grep 'main.JavaCompiler '", "shell")
    assert "shared objects file" in loaded
