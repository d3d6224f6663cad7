"""What is particular to Go: modules, file names, and the compiled standard library."""

import pytest

from support import changes, outcome

MODERN = """
package main

import ("encoding/json"; "fmt"; "regexp"; "slices")

func main() {
    var numbers []int
    for n := range 3 { numbers = append(numbers, max(n, 1)) }
    slices.Reverse(numbers)
    text, _ := json.Marshal(numbers)
    fmt.Print(regexp.MustCompile(",").ReplaceAllString(string(text), " "))
}
"""
TAX = "package tax\nconst Rate = 7\n"


def exiting(status, imports=""):
    return f'package main\nimport ("os"; {imports})\nfunc main() {{ os.Exit({status}) }}\n'


def test_recent_go_runs_without_a_module(chat):
    result = chat.run(MODERN, "go")
    assert (result["stdout"], result["stderr"], changes(result)) == ("[2 1 1]", "", {})


def test_the_go_command_compiles_only_the_program_and_keeps_no_cache(chat):
    chat.upload({"main.go": MODERN})
    script = "go run -x main.go"
    for _ in range(2):
        result = chat.shell(script)
        assert (result["stdout"], changes(result)) == ("[2 1 1]", {})
        assert result["stderr"].count("/compile ") == 1


@pytest.mark.parametrize("module", [{}, {"go.mod": "module shop\ngo 1.22\n"}])
@pytest.mark.parametrize("path", [None, "Maß 東.go", "cmd/_odd_test.go"])
def test_local_packages_are_imported_from_any_file(chat, module, path):
    chat.upload({"tax/tax.go": TAX} | module)
    result = chat.run(exiting("tax.Rate", '"shop/tax"'), "go", **({"path": path} if path else {}))
    assert (result.get("exit_code"), result["stderr"]) == (7, "")
    assert set(changes(result)) <= {path}


def test_the_language_version_of_a_module_is_honoured(chat):
    chat.upload({"go.mod": "module old\ngo 1.20\n"})
    result = chat.run(MODERN, "go", path="main.go")
    assert result["error"]["code"] == "compile_error"
    assert "requires go1.22" in result["stderr"]


def test_helper_files_join_the_program_but_other_programs_do_not(chat):
    chat.upload({"rate.go": "package main\nconst rate = 9\n", "other.go": exiting(1)})
    assert chat.run(exiting("rate"), "go", path="main.go")["exit_code"] == 9


def test_files_can_be_embedded(chat):
    chat.upload({"word.txt": "four"})
    code = exiting("len(word)", '_ "embed"') + "//go:embed word.txt\nvar word string\n"
    assert chat.run(code, "go", path="main.go")["exit_code"] == 4


@pytest.mark.parametrize(
    ("code", "messages"),
    [
        (exiting("missing"), ["report.go:3", "undefined: missing"]),
        (exiting(0, '_ "example.com/uuid"'), ["report.go:2", "example.com/uuid", "no network"]),
        ("package tax\n", ["main"]),
    ],
)
def test_a_compile_error_names_its_cause(chat, code, messages):
    result = chat.run(code, "go", path="report.go")
    assert (result["error"]["code"], result["stdout"]) == ("compile_error", "")
    for message in messages:
        assert message in result["stderr"]


@pytest.mark.parametrize(("kept", "status"), [(30, "ok"), (100, "out_of_memory")])
def test_only_live_data_reaches_the_memory_limit(chat, kept, status):
    code = f"""
        package main
        import "bytes"
        var blocks [{kept}][]byte
        func main() {{
            for n := range 100 {{ blocks[n%len(blocks)] = bytes.Repeat([]byte{{1}}, 5<<20) }}
        }}
    """
    assert outcome(chat.run(code, "go", limits={"memory_mb": 256}))[0] == status
