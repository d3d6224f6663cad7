"""A run sees the whole workspace. Where a pool hides files, it says so, and how to get at them."""

import io
import re
import zipfile

import pytest

from support import MB, ROOT, outcome

INVOICES = {f"invoices/{number:03}.txt": 100 + number * 3 for number in range(300)}
SUM_OF_ALL = "import glob; print(sum(int(open(p).read()) for p in glob.glob('invoices/*')))"
TABLES = ["a.csv", "b.csv", "c.csv"]
ROWS = 20 * MB // 10


@pytest.fixture(scope="module")
def tight_pool(make_module_pool):
    return make_module_pool(config=ROOT / "ops/deploy/tight.ini")


def with_invoices(chat):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for path, amount in INVOICES.items():
            packed.writestr(path, str(amount))
    chat.upload({"invoices.zip": archive.getvalue()})
    assert chat.shell("unzip -q invoices.zip")["status"] == "ok"
    return chat


def with_tables(chat):
    for name in TABLES:
        chat.upload({name: b"1234,5678\n" * ROWS})
    return chat


def advice(result):
    """How many files, and how many MB, the warning says that one run may name."""
    (warning,) = result["warnings"]
    assert warning.startswith("the results may be incomplete")
    found = re.search(r"several runs.* at most (\d+) files, of (\d+) MB in all", warning)
    return int(found[1]), int(found[2])


def in_parts(paths, size):
    return [paths[start : start + size] for start in range(0, len(paths), size)]


def test_300_unzipped_invoices_give_the_whole_sum(chat):
    result = with_invoices(chat).run(SUM_OF_ALL)
    assert int(result["stdout"]) == sum(INVOICES.values())
    assert (result["hidden"], result["warnings"]) == ([], [])


def test_the_rows_of_three_tables_of_20_mb_are_all_counted(chat):
    result = with_tables(chat).shell("cat *.csv | wc -l")
    assert (int(result["stdout"]), result["hidden"]) == (3 * ROWS, [])


def test_only_a_pool_that_can_hide_files_says_so(chat, tight_pool):
    usual, tight = chat.call("capabilities"), tight_pool.conversation().call("capabilities")
    assert (usual["hides_files"], tight["hides_files"]) == (False, True)
    sizes = ["visible_files", "visible_mb", "file_mb", "workspace_mb", "workspace_files"]
    assert [usual["limits"][key] for key in sizes] == [1_000_000, 1 << 24, 1024, 4096, 10_000]
    assert [tight["limits"][key] for key in sizes] == [30, 50, 25, 500, 2000]


def test_following_the_advice_of_a_tight_pool_gives_the_whole_sum(tight_pool):
    chat = with_invoices(tight_pool.conversation())
    result = chat.run(SUM_OF_ALL)
    assert "did not see 271 of the workspace's 301 files" in result["warnings"][0]
    refused = chat.run(SUM_OF_ALL, inputs=["invoices"])
    assert outcome(refused) == ("rejected", "too_large")
    assert "further runs" in refused["error"]["message"]

    files, _ = advice(result)
    code = "import sys; print(sum(int(open(p).read()) for p in sys.argv[1:]))"
    parts = in_parts(list(INVOICES), files)
    sums = [int(chat.run(code, inputs=part, args=part)["stdout"]) for part in parts]
    assert sum(sums) == sum(INVOICES.values())


def test_following_the_advice_of_a_tight_pool_counts_all_rows(tight_pool):
    chat = with_tables(tight_pool.conversation())
    result = chat.shell("cat *.csv | wc -l")
    assert result["hidden"] == ["a.csv"]
    _, megabytes = advice(result)
    parts = in_parts(TABLES, megabytes // 20)
    counts = [chat.shell('cat "$@" | wc -l', inputs=part, args=part)["stdout"] for part in parts]
    assert sum(map(int, counts)) == 3 * ROWS


def test_the_list_of_hidden_files_is_bounded_and_the_advice_fits_the_cause(make_pool):
    chat = make_pool({"limits.visible_files": 2, "limits.visible_mb": 1}).conversation()
    chat.upload({"large": bytes(MB + 1)})
    (warning,) = chat.shell("seq 2100 | xargs touch")["warnings"]
    assert "No run can see a file of over 1 MB" in warning and "several runs" not in warning
    assert warning.endswith("upload it again as several smaller files")
    result = chat.shell("true")
    assert len(result["hidden"]) == 2000
    assert (
        "2099 of the workspace's 2101 files, of which hidden names the first"
        in result["warnings"][0]
    )


def test_an_edit_cannot_make_more_text_than_an_edit_can_read(chat):
    chat.upload({"f.txt": "a" * 100_000})
    result = chat.call("edit", path="f.txt", old="a", new="b" * 1000, all=True)
    assert outcome(result) == ("rejected", "too_large")
    assert "limits.job_mb" in result["error"]["message"]
