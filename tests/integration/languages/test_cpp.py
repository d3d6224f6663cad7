"""What is particular to C++: headers, linking, and output that outlives the program."""

import pytest

from support import changes
from support.timeouts import time_out

EVERYTHING = """
    #include <bits/stdc++.h>
    int main() {
        std::vector<int> numbers{3, 1, 2};
        std::jthread([&] { std::ranges::sort(numbers); }).join();
        std::cout << numbers[0] << std::string("Maß 東").contains("東") << std::endl;
    }
"""


@pytest.mark.parametrize("count", [3, pytest.param(10, marks=pytest.mark.full_size)])
def test_programs_with_every_header_compile_at_once(pool, count):
    jobs = [pool.conversation().start(EVERYTHING, "cpp") for _ in range(count)]
    for job in jobs:
        result = job.result()
        assert (result["status"], result["stdout"], changes(result)) == ("ok", "11\n", {})


@pytest.mark.parametrize("header", ["bits/stdc++.h", "iostream"])
def test_the_header_is_precompiled_for_the_launchers_options(chat, header):
    script = f"""
        options=$(grep -o -- '-std=[^ ]* -O.' /opt/sandpool/launch/cpp)
        echo '#include <{header}>' | g++ $options -H -fsyntax-only -x c++ - 2>&1
    """
    first = chat.output(script, "shell").splitlines()[0]
    assert first.startswith("! ") and first.endswith(f"{header}.gch")


def test_names_from_headers_that_were_not_included_stay_free(chat):
    code = """
        #include <iostream>
        using namespace std;
        int queue = 4, y1 = 3;
        int main() { cout << queue + y1; }
    """
    assert chat.output(code, "cpp") == "7"


def test_local_headers_bring_their_sources(chat):
    chat.upload(
        {
            "my lib/tax.h": "int tax(int);",
            "my lib/tax.cpp": '#include "tax.h"\n#include "rate.hpp"\n'
            "int tax(int n) { return n * rate(); }",
            "rate.hpp": "int rate();",
            "rate.cc": '#include "rate.hpp"\nint rate() { return 7; }',
        }
    )
    result = chat.run('#include "my lib/tax.h"\nint main() { return tax(6); }', "cpp")
    assert (result["exit_code"], changes(result)) == (42, {})


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("int main() {\n  return missing;\n}", "Maß 東.cpp:2"),
        ("int missing();\nint main() { return missing(); }", "undefined reference to 'missing()'"),
    ],
)
def test_compiler_and_linker_errors_are_compile_errors(chat, code, message):
    result = chat.run(code, "cpp", path="Maß 東.cpp")
    assert result["error"]["code"] == "compile_error"
    assert message in result["stderr"]


@pytest.mark.parametrize("synchronised", ["true", "false"])
def test_output_outlives_a_crash(chat, synchronised):
    code = f"""
        #include <iostream>
        int main() {{
            std::ios::sync_with_stdio({synchronised});
            printf("one ");
            std::cout << "two";
            abort();
        }}
    """
    result = chat.run(code, "cpp")
    assert (result["signal"], result["stdout"]) == (6, "one two")


def test_output_outlives_a_timeout(chat):
    code = """
        #include <cstdio>
        int main() { printf("half"); fopen("started", "w"); for (volatile int n = 1; n;); }
    """
    assert time_out(chat, code, "cpp", 1000).result["stdout"] == "half"
