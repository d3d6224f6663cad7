"""The ways in which a job may name a file, and the help that it gets with a name that is off."""

import pytest

from support import outcome

SCREENSHOT = "Screenshot 2026-03-01 at 9.41.07\u202fAM.png"


@pytest.mark.parametrize(
    "prefix", ["/mnt/data/", "/home/user/", "sandbox:/mnt/data/", "sandbox:///sandbox/"]
)
def test_a_job_may_use_any_name_of_the_workspace(chat, prefix):
    chat.upload({f"{prefix}in/a.txt": "one", "mnt/data/in/a.txt": "other"})
    assert chat.call("write", path=f"{prefix}b.sh", text="cat in/a.txt")["status"] == "ok"
    assert set(chat.list()) == {"in/a.txt", "b.sh", "mnt/data/in/a.txt"}
    assert chat.download(f"{prefix}in/a.txt") == b"one"
    assert chat.download("mnt/data/in/a.txt") == b"other"
    assert chat.call("run", path=f"{prefix}b.sh", inputs=[f"{prefix}in"])["stdout"] == "one"
    chat.call("delete", path=f"{prefix}in")
    assert set(chat.list()) == {"b.sh", "mnt/data/in/a.txt"}


def test_a_folder_that_looks_like_a_link_stays_reachable(chat):
    chat.shell("mkdir -p sandbox:/mnt/data; printf in >sandbox:/mnt/data/x; printf out >x")
    assert chat.download("sandbox:/mnt/data/x") == b"in"


@pytest.mark.parametrize("path", ["/mnt/database/x", "/mnt/data/../x", "/home/user", "/tmp/x"])
def test_other_places_are_refused(chat, path):
    assert outcome(chat.call("read", path=path)) == ("rejected", "invalid_path")


@pytest.fixture(scope="module")
def filled(pool):
    chat = pool.conversation()
    names = [SCREENSHOT, "Q1\xa0plan.docx", "Ma\u0308rz.csv", "out/summary.pdf", "budget.xlsx"]
    names += ["Ann\u2019s list \u2013 new.txt", "a/notes.md", "b/notes.md", "x.py"]
    chat.upload(dict.fromkeys(names, "text"))
    return chat


@pytest.mark.parametrize(
    ("asked", "offer"),
    [
        (
            SCREENSHOT.replace("\u202f", " "),
            f'"{SCREENSHOT}" (which has the invisible character U+202F)',
        ),
        ("Q1%20plan.docx", '"Q1\xa0plan.docx" (which has the invisible character U+00A0)'),
        ("MÄRZ.CSV", '"März.csv"'),
        ("Marz.csv", '"März.csv"'),
        ("Ann's list - new.txt", '"Ann\u2019s list \u2013 new.txt"'),
        ("summary.pdf", '"out/summary.pdf"'),
        ("mnt/data/budget.xlsx", '"budget.xlsx"'),
        ("sandbox:/mnt/data/bugdet.xlsx", '"budget.xlsx"'),
        ("budgt.xlsx", '"budget.xlsx"'),
        ("budget.csv", '"budget.xlsx"'),
        ("out/sumery.pdf", '"out/summary.pdf"'),
        ("notes.md", '"a/notes.md" or "b/notes.md"'),
        ("B/notes.md", '"b/notes.md"'),
        ("y.py", None),
        ("invoice.pdf", None),
    ],
)
def test_not_found_offers_the_nearest_names(filled, asked, offer):
    error = filled.call("download", path=asked)["error"]
    assert error["code"] == "not_found"
    assert error["message"].endswith(f"; did you mean {offer}?" if offer else "those that exist")


@pytest.mark.parametrize(
    ("op", "fields"),
    [
        ("read", {"path": "X.py"}),
        ("view", {"path": "X.py"}),
        ("edit", {"path": "X.py", "old": "a", "new": "b"}),
        ("delete", {"path": "X.py"}),
        ("run", {"path": "X.py"}),
        ("run", {"language": "python", "code": "1", "inputs": ["X.py"]}),
        (
            "skill_create",
            {"name": "notes", "description": "Notes.", "text": "A.", "paths": ["X.py"]},
        ),
    ],
)
def test_every_operation_makes_the_offer(filled, op, fields):
    assert 'did you mean "x.py"?' in filled.call(op, **fields)["error"]["message"]


def test_offers_of_the_longest_paths_are_whole_or_left_out(chat):
    folder = "/".join(["東" * 80] * 3)
    chat.upload({f"{folder}/{n}/report.txt": "" for n in range(3)})
    message = chat.call("read", path=f"{folder}/report.txt")["error"]["message"]
    assert message.endswith(f'did you mean "{folder}/0/report.txt"?')


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "open('/mnt/data/Q1 plan.docx')"),
        ("python", "import docx; docx.Document('Q1 plan.docx')"),
        ("shell", "cat 'Q1 plan.docx'"),
        ("shell", "wc <q1_plan.docx"),
        ("javascript", "require('fs').readFileSync('Q1 plan.docx')"),
        ("ruby", "File.read('Q1 plan.docx')"),
        ("r", "readLines('Q1 plan.docx')"),
    ],
)
def test_a_program_that_misses_a_file_gets_the_offer_too(filled, language, code):
    (warning,) = filled.run(code, language)["warnings"]
    assert 'did you mean "Q1\xa0plan.docx"' in warning


def test_a_program_gets_no_offer_without_a_near_name(filled):
    assert not filled.run("open('invoice.pdf')").get("warnings")
