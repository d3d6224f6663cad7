"""ops/generate/settings, on a copy of the files that it reads and writes."""

import shutil
import subprocess

import pytest

from support import ROOT

GENERATOR, ROWS = "ops/generate/settings", "common/config/settings.def"
SAMPLE, MANUAL = "ops/deploy/sandpool.ini", "ops/docs/settings.md"


@pytest.fixture
def tree(tmp_path):
    for name in (GENERATOR, ROWS, SAMPLE, MANUAL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    return tmp_path


def add_row(tree, row):
    """Return the number of the row's line."""
    text = (tree / ROWS).read_text()
    (tree / ROWS).write_text(f"{text}{row}\n")
    return text.count("\n") + 1


def generate(tree, *words):
    done = subprocess.run([tree / GENERATOR, *words], capture_output=True, text=True)
    return done.returncode, done.stderr


def test_a_new_row_reaches_the_sample_and_the_manual(tree):
    add_row(tree, 'NUMBER(pace, "new.pace", 7, 1, 9, "node", "A [b](c.md) " /* x */ "/* | */.")')
    assert generate(tree) == (0, "")
    assert (tree / SAMPLE).read_text().endswith("[new]\n\n# A b /* | */.\n#pace = 7\n")
    row = "| `new.pace` | `7` | 1 to 9 | node | A [b](c.md) /* \\| */. |\n"
    assert (tree / MANUAL).read_text().endswith(row)
    assert generate(tree, "--check") == (0, "")


def test_a_check_names_each_stale_file_and_changes_nothing(tree):
    add_row(tree, 'FLAG(quick, "quick", true, "node", "Whether to hurry.")')
    status, said = generate(tree, "--check")
    assert status == 1
    for name in (SAMPLE, MANUAL):
        assert f"{name} is out of date" in said
        assert (tree / name).read_bytes() == (ROOT / name).read_bytes()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('LIMIT(pace, 0, 1, 9, "node", "A.")', "limits.pace is outside its range"),
        ('LIMIT(pace, 1, 1, 9, "A.")', "none of the forms"),
        ('LIMIT(pace, 1, 1, MANY, "node", "A.")', "none of the forms"),
        ('LIMIT(pace, 1, 1, 1 << 9, "node", "A.")', "none of the forms"),
        ('FLAG(other, "clerks", true, "node", "A.")', "clerks has a row already"),
        ('FLAG(quick, "quick", true, "node", "A."),', "nothing after it"),
        ("FLAG(quick", "never closed"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tree, row, cause):
    line = add_row(tree, row)
    status, said = generate(tree)
    assert status == 1
    assert said.startswith(f"{ROWS}:{line}: ")
    assert cause in said
