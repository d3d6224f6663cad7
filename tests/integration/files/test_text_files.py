"""`read` and `edit`, on files as people save them."""

import random
import subprocess
import unicodedata

import pytest

from support import MB, changes, outcome

OK = ("ok", None)
ENCODINGS = {
    "utf-8": (b"", "utf-8"),
    "utf-8 with a BOM": (b"\xef\xbb\xbf", "utf-8"),
    "utf-16-le": (b"\xff\xfe", "utf-16-le"),
    "utf-16-be": (b"\xfe\xff", "utf-16-be"),
    "windows-1252": (b"", "cp1252"),
}


def edit(chat, content, old, new, path="f.txt", **fields):
    chat.upload({path: content})
    return chat.call("edit", path=path, old=old, new=new, **fields)


def read(chat, path="f.txt", **fields):
    result = chat.call("read", path=path, **fields)
    assert outcome(result) == OK, result["error"]
    return result["text"], result["total_lines"], result["truncated"]


def refusal(result, code):
    assert outcome(result) == ("rejected", code)
    return result["error"]["message"]


def patched(folder, path, content, diff):
    (folder / path).write_bytes(content.encode())
    command = ["patch", "-p1", "--binary", "--fuzz=0", "--batch"]
    done = subprocess.run(command, input=diff.encode(), cwd=folder, capture_output=True, check=True)
    assert b"offset" not in done.stdout
    return (folder / path).read_bytes()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encoding_and_line_ends_survive(chat, encoding, end):
    bom, codec = ENCODINGS[encoding]
    text = end.join(["Größe\t€", "\teins", "\tzwei", "Ende"])
    chat.upload({"f.txt": bom + text.encode(codec)})
    assert read(chat) == (text, 4, False)
    assert read(chat, offset=2, limit=2) == (f"\teins{end}\tzwei{end}", 4, False)
    result = chat.call("edit", path="f.txt", old="eins\n\tzwei", new="eins\n\tfünf\n\tzwölf")
    assert changes(result) == {"f.txt": "modified"}
    assert [line for line in result["diff"].splitlines()[2:] if line[0] in "+-"] == [
        "-\tzwei",
        "+\tfünf",
        "+\tzwölf",
    ]
    expected = text.replace("zwei", f"fünf{end}\tzwölf")
    assert chat.download("f.txt") == bom + expected.encode(codec)


def test_mixed_line_ends_stay_as_they_are(chat):
    edit(chat, "a\r\nb\nc\rd\r\n", "a\nb\nc\nd", "A\nb\nc\nD")
    assert read(chat) == ("A\r\nb\nc\rD\r\n", 4, False)


def test_an_empty_file_and_an_offset_past_the_end(chat):
    chat.upload({"empty": "", "f.txt": "a\nb\n"})
    assert read(chat, "empty") == ("", 0, False)
    assert "empty" in refusal(chat.call("edit", path="empty", old="a", new="b"), "no_match")
    result = chat.call("read", path="f.txt", offset=3)
    assert (result["text"], result["warnings"]) == ("", ["offset 3 is past the last line, 2"])


def test_a_read_is_cut_by_characters(chat):
    chat.upload({"f.txt": "東" * 64_001, "fits": "東" * 64_000})
    assert read(chat) == ("東" * 64_000, 1, True)
    assert read(chat, "fits") == ("東" * 64_000, 1, False)


def test_a_column_counts_characters_of_the_first_line_only(chat):
    chat.upload({"f.txt": "a\n東京都\nb\nc\n"})
    assert read(chat, offset=2, column=3, limit=2) == ("都\nb\n", 4, False)
    result = chat.call("read", path="f.txt", offset=3, column=9)
    assert (result["text"], result["warnings"]) == ("c\n", ["column 9 is past the end of line 3"])


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0", b"PK\3\4\x14\0", b"%PDF-1.4\n1 0 obj"])
def test_a_binary_file_is_not_text(chat, data):
    refusal(edit(chat, data, "P", "Q"), "not_text")
    refusal(chat.call("read", path="f.txt"), "not_text")


def test_a_missing_file_or_a_folder_is_not_found(chat):
    chat.upload({"in/f.txt": "a"})
    for path in ("in", "f.txt"):
        refusal(chat.call("read", path=path), "not_found")
        refusal(chat.call("edit", path=path, old="a", new="b"), "not_found")


@pytest.mark.parametrize(
    ("old", "new", "code", "advice"),
    [
        ("", "x", "invalid_job", "old is empty"),
        ("Maß", "東", "invalid_job", 'WINDOWS-1252, which cannot hold "東"'),
        ("Maß", "\0", "invalid_job", "NUL"),
        ("    return total", "", "no_match", "line 4 and differs only in white space"),
        ("total = price * amount", "", "no_match", "):\n\ttotal = price * count"),
        ("def cost(price, cuont):", "", "no_match", "file has U+006F where old has U+0075"),
        ("zzzzzzzzzzzzzz", "", "no_match", "nothing in it is similar"),
        ("price", "", "ambiguous_match", '2 times in "f.txt", at lines 2, 3;'),
    ],
)
def test_a_failed_edit_says_why_and_changes_nothing(chat, old, new, code, advice):
    text = "# Maß\r\ndef cost(price, count):\r\n\ttotal = price * count\r\n\treturn total\r\n"
    result = edit(chat, text.encode("cp1252"), old, new)
    assert advice in refusal(result, code)
    assert (result["revision"], chat.download("f.txt")) == (1, text.encode("cp1252"))


def test_an_edit_that_changes_nothing_says_so(chat):
    result = edit(chat, "a\r\nb\r\n", "a\r\nb", "a\nb")
    assert (result["diff"], result["files"], result["revision"]) == ("", [], 1)
    assert "nothing changed" in result["warnings"][0]


def test_the_diff_holds_only_the_lines_that_changed(chat):
    text = "".join(f"{n}\n" for n in range(1, 10))
    result = edit(chat, text, text, text.replace("5", "five"))
    assert result["diff"] == (
        "--- a/f.txt\n+++ b/f.txt\n@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+five\n 6\n 7\n 8\n"
    )


def test_patch_applies_the_diff(chat, folder):
    chance = random.Random(3)
    path = "Umsatz März (neu).csv"
    for _ in range(40):
        lines = chance.choices(["a", "b", "", "東", "c d", "-- e"], k=chance.randint(2, 40))
        text = chance.choice(["\n", "\r\n"]).join(lines)
        start = chance.randrange(len(text))
        old = chance.choice([text, text[start : start + chance.randint(1, 9)]])
        new = "".join(chance.choices(["x", "\n", "a\n"], k=chance.randint(0, 4)))
        diff = edit(chat, text, old, new, path, all=True)["diff"]
        assert (patched(folder, path, text, diff) if diff else text.encode()) == chat.download(path)


def test_a_change_in_a_very_long_line_is_shown_abridged(chat):
    text = "é" * 200_000 + "old" + "é" * 200_000
    result = edit(chat, text, "old", "new")
    assert chat.download("f.txt") == text.replace("old", "new").encode()
    assert "éoldé" in result["diff"] and "énewé" in result["diff"] and len(result["diff"]) < 1000
    assert "abridged" in result["warnings"][0]


def test_a_repetitive_file_at_the_size_limit(make_pool):
    chat = make_pool({"limits.file_mb": 25}).conversation()
    lines = 25 * MB // 2
    chat.upload({"f.txt": b"a\n" * lines})
    assert read(chat, offset=lines) == ("a\n", lines, False)

    def attempt(old, new, **fields):
        return chat.call("edit", path="f.txt", old=old, new=new, **fields)

    assert "line 1" in refusal(attempt("a\n" * 100_000 + "b", ""), "no_match")
    assert "and further on" in refusal(attempt("a\n" * 100_000, ""), "ambiguous_match")
    assert "limits.file_mb" in refusal(attempt("a", "b" * 100_000, all=True), "too_large")
    result = attempt("a\na\n", "a\nb\n", all=True)
    assert 60_000 < len(result["diff"]) <= 64_000
    assert read(chat, offset=lines - 1) == ("a\nb\n", lines, False)


def test_names_in_any_script_stay_apart_and_intact(chat):
    names = ["東京.csv", "大阪.csv", "Umsatz März (neu).csv"]
    chat.upload({name: name for name in names})
    assert sorted(chat.list()) == sorted(names)
    assert [read(chat, name)[0] for name in names] == names


def test_a_name_from_a_mac_is_found_in_either_form(chat):
    composed = "März.txt"
    decomposed = unicodedata.normalize("NFD", composed)
    assert changes(edit(chat, "a", "a", "b", decomposed)) == {composed: "modified"}
    assert read(chat, composed)[0] == read(chat, decomposed)[0] == "b"
    assert chat.output(f"print(open({composed!r}).read())") == "b\n"


def test_edits_sent_at_once_are_all_present(chat):
    chat.upload({"f.txt": "".join(f"<{n}>\n" for n in range(20))})
    tickets = [chat.send("edit", path="f.txt", old=f"<{n}>", new=f"[{n}]") for n in range(20)]
    assert [ticket.result()["revision"] for ticket in tickets] == list(range(2, 22))
    assert read(chat)[0] == "".join(f"[{n}]\n" for n in range(20))


def test_a_rerun_sees_an_edited_module_at_once(chat):
    chat.upload({"rates.py": "RATE = 7\n", "main.py": "import rates\nprint(rates.RATE)\n"})
    first = chat.send("run", path="main.py")
    chat.send("edit", path="rates.py", old="RATE = 7", new="RATE = 9")
    second = chat.send("run", path="main.py")
    assert (first.result()["stdout"], second.result()["stdout"]) == ("7\n", "9\n")


def test_an_edited_script_stays_executable(chat):
    chat.shell("printf '#!/bin/sh\\necho one\\n' >go; chmod +x go")
    chat.call("edit", path="go", old="one", new="two")
    assert chat.output("./go", "shell") == "two\n"
