"""What a run does to its files, and the manifest that reports it.

Every test runs twice: a small workspace is copied into the cell, and a large one is an overlay.
"""

import hashlib
import io

import openpyxl
import pytest

from support import MB, UNDER_GVISOR, changes

BALLAST = ".ballast"


@pytest.fixture(scope="module")
def small_pool(make_module_pool):
    return make_module_pool({"limits.workspace_files": 2000})


@pytest.fixture(params=["copied", "overlay"])
def chat(request, small_pool):
    chat = small_pool.conversation()
    if request.param == "overlay":
        chat.upload({BALLAST: bytes(MB)})
    return chat


def stored(chat):
    return {path: chat.download(path) for path in chat.list() if path != BALLAST}


def succeed(chat, script):
    result = chat.shell(f"set -e; {script}")
    assert (result["status"], result["stderr"]) == ("ok", "")
    return result


def reasons(result):
    return {entry["path"]: entry["reason"] for entry in result["omitted"]}


def test_an_attachment_becomes_a_spreadsheet(chat):
    chat.upload({"sales.csv": "region,total\nNorth,12\nSouth,30\nNorth,12\n"})
    result = chat.run("""
        import pandas
        sales = pandas.read_csv("sales.csv").drop_duplicates()
        sales.to_excel("clean.xlsx", index=False)
        print(sales.total.sum())
    """)
    assert (result["stdout"], changes(result)) == ("42\n", {"clean.xlsx": "created"})
    data = chat.download("clean.xlsx")
    [entry] = result["files"]
    assert (entry["size"], entry["sha256"]) == (len(data), hashlib.sha256(data).hexdigest())
    rows = list(openpyxl.load_workbook(io.BytesIO(data)).active.values)
    assert rows == [("region", "total"), ("North", 12), ("South", 30)]


def test_only_the_rewritten_file_is_in_the_manifest(chat):
    chat.upload({"read.txt": "input", "rate.txt": "7", "helper.py": "NEW = '9'"})
    code = "import helper; print(open('read.txt').read()); open('rate.txt', 'w').write(helper.NEW)"
    result = chat.run(code)
    assert (result["stdout"], changes(result)) == ("input\n", {"rate.txt": "modified"})
    assert set(stored(chat)) == {"read.txt", "rate.txt", "helper.py"}
    assert changes(succeed(chat, "python3 -c 'import helper'")) == {}


def test_a_change_that_keeps_size_and_time_is_found(chat):
    chat.upload({"a": "old"})
    result = succeed(chat, "touch -r a /tmp/time; printf new 1<>a; touch -r /tmp/time a")
    assert (changes(result), stored(chat)) == ({"a": "modified"}, {"a": b"new"})


def test_rewriting_the_same_bytes_is_no_change(chat):
    revision = chat.upload({"a": "same", "b": "same"})["revision"]
    result = succeed(chat, "printf same >a; touch b")
    assert (result["files"], result["revision"]) == ([], revision)


def test_a_deletion_is_reported_by_its_path_alone(chat):
    revision = chat.upload({"a": "1", "b": "2"})["revision"]
    result = succeed(chat, "rm a")
    assert result["files"] == [{"path": "a", "change": "deleted"}]
    assert result["revision"] > revision
    assert stored(chat) == {"b": b"2"}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("mv a c", {"c": b"1", "b": b"2", "d/x": b"3", "d/e/y": b"4"}),
        ("mv a t; mv b a; mv t b", {"a": b"2", "b": b"1", "d/x": b"3", "d/e/y": b"4"}),
        ("chmod 600 a; mv a d/x", {"b": b"2", "d/x": b"1", "d/e/y": b"4"}),
        (
            'python3 -c \'import os; os.rename("d", "n")\'',
            {"a": b"1", "b": b"2", "n/x": b"3", "n/e/y": b"4"},
        ),
        ("rm -r d", {"a": b"1", "b": b"2"}),
        ("rm -r d; mkdir d; printf 5 >d/x", {"a": b"1", "b": b"2", "d/x": b"5"}),
        ("rm -r d a; printf 5 >d; mkdir a; printf 6 >a/x", {"a/x": b"6", "b": b"2", "d": b"5"}),
        ("printf 0 >>a; : >b; sed -i s/3/5/ d/x; rm d/e/y", {"a": b"10", "b": b"", "d/x": b"5"}),
    ],
    ids=["rename", "swap", "replace", "rename folder", "remove", "recreate", "retype", "edit"],
)
def test_uploaded_files_and_folders_can_be_rearranged(chat, script, expected):
    before = {"a": b"1", "b": b"2", "d/x": b"3", "d/e/y": b"4"}
    chat.upload(before)
    manifest = dict.fromkeys(before.keys() - expected.keys(), "deleted") | {
        path: "modified" if path in before else "created"
        for path, _ in expected.items() - before.items()
    }
    assert changes(succeed(chat, script)) == manifest
    assert stored(chat) == expected
    seen = succeed(chat, f"find . -type f ! -name {BALLAST} -printf '%P\\n'")["stdout"]
    assert set(seen.split()) == set(expected)


def test_changing_one_of_two_identical_files_leaves_the_other(small_pool, chat):
    other = small_pool.conversation()
    other.upload({"a": "same"})
    chat.upload({"a": "same", "b": "same"})
    assert succeed(chat, "chmod +x a; printf ! >>a; cat b; test ! -x b")["stdout"] == "same"
    assert stored(chat) == {"a": b"same!", "b": b"same"}
    assert other.download("a") == b"same"


def test_executable_bits_and_empty_folders_carry_over(chat):
    chat.upload({"tool.sh": "#!/bin/sh\necho ran\n"})
    succeed(chat, "test ! -x tool.sh; chmod +x tool.sh; mkdir -p out/empty")
    assert succeed(chat, "./tool.sh; rmdir out/empty; chmod -x tool.sh")["stdout"] == "ran\n"
    assert succeed(chat, "test ! -x tool.sh; find out")["stdout"] == "out\n"


def test_permissions_cannot_lose_a_file_or_make_it_setuid(chat):
    succeed(chat, "mkdir d; echo 1 >d/a; echo 2 >b; chmod 6755 b; chmod 0 d/a d .")
    assert succeed(chat, "test ! -u b; test ! -g b; cat d/a b")["stdout"] == "1\n2\n"


def test_files_belong_to_the_program_and_have_a_time_that_zip_accepts(chat):
    chat.upload({"d/a": "1"})
    script = "test -O d; test -O d/a; python3 -m zipfile -c all.zip d"
    assert changes(succeed(chat, script)) == {"all.zip": "created"}


def test_a_failed_run_keeps_what_it_wrote(chat):
    assert chat.shell("echo partial >a; exit 1")["status"] == "error"
    assert stored(chat) == {"a": b"partial\n"}


def test_odd_names_survive(chat):
    names = ["-rf", "a b", "a:b,c", "back\\slash", "..a", ".wh.a", "東京.csv", "n" * 255]
    chat.output("import sys\nfor name in sys.argv[1:]: open(name, 'w').write(name)", args=names)
    assert stored(chat) == {name: name.encode() for name in names}
    assert succeed(chat, "ls -A")["stdout"].count("\n") == len(chat.list())


def test_a_name_that_is_not_utf8_is_kept_under_a_readable_one(chat):
    chat.upload({"café.txt": "stored"})
    script = r"""
        echo 1 >$'caf\351.txt'; echo 2 >'café (2).txt'; echo 3 >$'東\201.txt'; echo 4 >$'a\tb'
        mkdir $'M\344rz'; echo 5 >$'M\344rz/\374'; echo 6 >$'M\344rz/ü'
        echo 7 >"$(printf '\344%.0s' {1..250}).csv"
    """
    result = succeed(chat, script)
    assert stored(chat) == {
        "café.txt": b"stored",
        "café (3).txt": b"1\n",
        "café (2).txt": b"2\n",
        "東_.txt": b"3\n",
        "März/ü (2)": b"5\n",
        "März/ü": b"6\n",
        "ä" * 117 + ".csv": b"7\n",
    }
    assert reasons(result) == {"a\tb": "bad_name"}
    assert len(result["warnings"]) == 5
    warnings = "\n".join(result["warnings"])
    assert r'"caf\xe9.txt" is not UTF-8, so the file is kept as "café (3).txt"' in warnings
    assert r'"M\xe4rz" is not UTF-8, so the folder is kept as "März"' in warnings


def test_renamed_files_are_returned_and_their_warnings_are_bounded(chat):
    script = r"for n in {1..5}; do echo $n >$'\344'$n; done; mkdir $'\366'{1..20}"
    result = chat.shell(script, commit=False, return_files=True)
    returned = {entry["path"]: entry["data"] for entry in result["files"]}
    assert returned == {f"ä{n}": b"%d\n" % n for n in range(1, 6)}
    assert len(result["warnings"]) == 11
    assert result["warnings"][-1].startswith("15 more")


@pytest.mark.parametrize("alias", ["/mnt/data", "/home/user"])
def test_the_workspace_is_a_real_folder_under_its_other_names(chat, alias):
    chat.upload({"a.csv": "1"})
    script = f"""
        ls {alias}; find {alias} -name '*.csv'; du -a {alias} | grep -c a.csv; stat -c %F {alias}
        cp {alias}/a.csv b; mv b {alias}/c; cd {alias}; pwd -P
    """
    assert succeed(chat, script)["stdout"].split() == [
        *("a.csv", f"{alias}/a.csv", "1", "directory", alias)
    ]
    code = f"""
        import os, pathlib, shutil
        os.makedirs("{alias}", exist_ok=True)
        os.makedirs("{alias}/out", exist_ok=True)
        os.rename("c", "{alias}/out/d")
        pathlib.Path("{alias}/out").replace(pathlib.Path("done"))
        shutil.move("a.csv", "{alias}/a.csv")
        open("/tmp/e", "w").write(open("{alias}/a.csv").read())
        shutil.move("/tmp/e", "{alias}")
        os.chdir("{alias}")
        print(os.path.realpath("e"), *sorted(set(os.listdir("{alias}")) - {{"{BALLAST}"}}))
    """
    assert chat.output(code).split() == [f"{alias}/e", "a.csv", "done", "e"]
    assert stored(chat) == {"a.csv": b"1", "done/d": b"1", "e": b"1"}


@pytest.mark.parametrize(
    "make",
    [
        "ln -s kept",
        "ln -s nowhere",
        "mkfifo",
        "python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])'",
    ],
    ids=["link", "dangling link", "fifo", "socket"],
)
def test_special_files_are_omitted_and_an_earlier_version_stays(chat, make):
    chat.upload({"old": "earlier"})
    result = succeed(chat, f"printf 1 >kept; rm old; {make} old; {make} new")
    if UNDER_GVISOR and not make.startswith("ln"):
        # A pipe or a socket exists only in gVisor's kernel.
        assert (changes(result), reasons(result)) == ({"kept": "created", "old": "deleted"}, {})
        return
    assert changes(result) == {"kept": "created"}
    assert reasons(result) == dict.fromkeys(["old", "new"], "not_a_regular_file")
    assert stored(chat) == {"kept": b"1", "old": b"earlier"}


def test_hard_links_become_separate_files(chat):
    chat.upload({"a": "1"})
    assert changes(succeed(chat, "ln a b")) == {"b": "created"}
    succeed(chat, "printf 2 >>b")
    assert stored(chat) == {"a": b"1", "b": b"12"}


def test_the_host_does_not_follow_a_runs_links(chat, folder):
    (folder / "secret").write_text("the host's")
    chat.upload({"data/a": "1"})
    script = f"ln -s {folder}/secret leak; ln -s {folder} leaks; rm -r data; ln -s {folder} data"
    result = succeed(chat, script)
    assert reasons(result) == dict.fromkeys(["leak", "leaks", "data"], "not_a_regular_file")

    chat.upload({"leak": "2", "data/secret": "3"})
    chat.output("print(1)", path="leaks/main.py")
    assert b"the host's" not in stored(chat).values()
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"secret": "the host's"}


def test_a_huge_sparse_file_is_omitted_without_being_read(chat):
    chat.upload({"old": "earlier"})
    result = chat.shell("truncate -s 1T old new; printf 1 >kept")
    assert reasons(result) == dict.fromkeys(["old", "new"], "too_large")
    assert stored(chat) == {"kept": b"1", "old": b"earlier"}


def test_a_small_sparse_file_is_stored_with_its_zeros(chat):
    succeed(chat, "truncate -s 100000 a; printf end >>a")
    assert chat.download("a") == bytes(100_000) + b"end"


def test_folders_nested_without_end_are_cut_off(chat):
    chat.upload({"precious": "stored"})
    result = chat.run("""
        import os
        open("kept", "w").write("1")
        for _ in range(5000):
            os.mkdir("d")
            os.chdir("d")
        open("lost", "w").write("2")
    """)
    assert result["status"] == "ok"
    assert result["omitted"]
    assert stored(chat) == {"kept": b"1", "precious": b"stored"}
    assert succeed(chat, "cat precious")["stdout"] == "stored"


def test_a_flood_of_files_loses_no_stored_one(chat):
    precious = {"a-first": b"1", "flood/middle": b"2", "z-last": b"3"}
    chat.upload(precious)
    result = chat.shell("cd flood; seq 30000 | xargs touch; cd ..; seq 30000 | xargs touch")
    assert result["status"] in ("ok", "error")
    assert result["omitted"]
    assert len(result["files"]) <= 10
    assert "deleted" not in changes(result).values()
    assert len(chat.list()) <= 2000
    assert {path: chat.download(path) for path in precious} == precious
    assert chat.output("print('next')") == "next\n"
