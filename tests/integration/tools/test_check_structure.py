"""ops/check-structure, on made-up trees."""

import subprocess

import pytest

from support import ROOT


def including(*names):
    return "".join(f'#include "{name}"\n' for name in names)


@pytest.fixture
def check(tmp_path):
    """Write the given files, and return what the checker says of them."""

    def run(files):
        for name, text in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)
        command = [ROOT / "ops/check-structure", tmp_path]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (1 if done.stdout else 0, "")
        return done.stdout

    return run


def test_a_sound_tree_passes(check):
    files = {
        "common/base/text.h": "#include <stdio.h>\nstruct text {\n};\nstruct job;\n",
        "common/base/text.c": including("common/base/text.h", "generated.h"),
        "common/base/log.c": '/*\n#include "worker/cell/cell.h"\nstruct text { */"struct text {";',
        "worker/cell/cell.h": including("common/base/text.h", "worker/cell/inner/part.h"),
        "worker/cell/inner/part.h": "struct text texts[] = {0};",
        "tests/unit/test_text.c": "struct text {};",
    }
    assert check(files) == ""


def test_a_circle_of_modules_is_named_with_its_includes(check):
    files = {f"scheduler/{name}.h": "" for name in "abc"}
    for user, used in ("ab", "bc", "ca"):
        files[f"scheduler/{user}.c"] = including(f"scheduler/{user}.h", f"scheduler/{used}.h")
    title, *steps = check(files).splitlines()
    assert title.startswith("a circle of modules: ")
    assert "scheduler/a -> scheduler/b" in title
    assert {step.strip() for step in steps} == {
        "scheduler/a.c includes scheduler/b.h",
        "scheduler/b.c includes scheduler/c.h",
        "scheduler/c.c includes scheduler/a.h",
    }


def test_every_separate_circle_is_named(check):
    pairs = ("ab", "ba", "xy", "yx")
    files = {f"scheduler/{user}.h": including(f"{used}.h") for user, used in pairs}
    assert check(files).count("a circle of modules") == 2


def test_a_folder_and_its_subfolder_can_form_a_circle(check):
    said = check(
        {
            "worker/cell/a.c": including("worker/cell/inner/b.h"),
            "worker/cell/c.h": "",
            "worker/cell/inner/b.h": including("../c.h"),
        }
    )
    assert said.startswith("a circle of folders: ")
    assert "worker/cell/inner -> worker/cell" in said


@pytest.mark.parametrize(
    ("user", "used"),
    [
        ("common/base", "common/protocol"),
        ("scheduler/policy", "scheduler"),
        ("worker/cell/confinement", "worker/store"),
        ("worker/store", "worker/cell"),
        ("worker/operations/run", "worker/operations"),
    ],
)
def test_an_include_may_only_point_to_a_lower_layer(check, user, used):
    said = check({f"{user}/a.c": including(f"{used}/b.h"), f"{used}/b.h": ""})
    assert said.startswith(f"{user}/a.c includes {used}/b.h, but {used} is not in a layer below")


def test_a_folder_needs_a_layer(check):
    assert check({"common/extra/a.c": ""}).startswith("common/extra is in no layer")


@pytest.mark.parametrize(
    "definition",
    [
        "struct item {\n};",
        "static const struct item {\n} items[1];",
        "struct outer {\n    struct __attribute__((packed)) item { int a; } first;\n};",
    ],
)
def test_two_structs_may_not_share_a_name(check, definition):
    said = check({"scheduler/a.c": "struct item {\n};", "worker/store/b.h": definition})
    assert said == "struct item is defined more than once: scheduler/a.c, worker/store/b.h\n"


def test_a_folder_holds_at_most_24_modules(check):
    assert check({f"scheduler/m{n}.{end}": "" for n in range(24) for end in "ch"}) == ""
    assert check({"scheduler/more.h": ""}).startswith("scheduler has 25 modules")


def test_every_generator_is_asked_whether_its_files_are_stale(check):
    said = check(
        {
            "scheduler/a.c": "",
            "ops/generate/fresh": '#!/bin/sh\n[ "$*" = --check ]\n',
            "ops/generate/library.py": "",
            "ops/generate/stale": "#!/bin/sh\necho a.md is out of date >&2\nexit 1\n",
        }
    )
    assert said == "ops/generate/stale --check failed: a.md is out of date\n"
