"""The LibreChat API's answers, to the application's own requests and to malformed ones."""

import base64
import datetime
import json
import os
import unicodedata

import pytest

from support import MB, unique, wait_until
from support.gateway import Gateway
from support.librechat import PREFIX, Caller, object_route, pair, references, trust

DAY_S = 24 * 60 * 60


@pytest.fixture
def caller(gateway):
    return Caller(gateway)


@pytest.fixture
def alone(gateway):
    """A caller whose tenant has no conversations but those of this test."""
    key = unique("key-of-a-tenant-alone")
    trust(gateway, f"{key} {unique('alone')}\n")
    return Caller(gateway, key)


@pytest.fixture(scope="module")
def tight(make_module_pool):
    limits = {"max_output_chars": 8000, "max_output_files": 10, "file_mb": 1, "workspace_mb": 2}
    pool = make_module_pool({f"limits.{name}": number for name, number in limits.items()})
    with Gateway(pool.dir.parent, pool.url) as gateway:
        yield Caller(gateway)


def call_pool(caller, conversation, op, **fields):
    return caller.gateway.call(conversation, op, tenant=None, headers=caller.headers, **fields).json


def stored(caller):
    """The purpose and the time to live of each of the tenant's conversations."""
    rows = call_pool(caller, "any", "conversations")["conversations"]
    return sorted((row["conversation"].split("-")[1], row.get("ttl_s")) for row in rows)


def names(answer):
    return sorted(file["name"] for file in answer["files"])


def test_only_stored_files_and_stateful_workspaces_stay(alone):
    alone.run("cp a b", alone.upload({"a": b"a"}))
    alone.run("true")
    alone.run("true", runtime_session_hint="v2:user:1")
    expected = [("files", DAY_S + 3600)] * 2 + [("workspace", None)]
    wait_until(lambda: [row[0] for row in stored(alone)].count("run") == 0, "the runs to be erased")
    assert stored(alone) == expected


def test_a_file_is_gone_once_its_session_has_expired(alone):
    (file,) = alone.upload({"a": b"a"})
    (row,) = call_pool(alone, "any", "conversations")["conversations"]
    call_pool(alone, row["conversation"], "configure", ttl_s=1)

    def is_gone():
        return not call_pool(alone, row["conversation"], "list", priority="batch")["files"]

    wait_until(is_gone, "the session to expire")
    assert alone.request("GET", object_route(file)).status == 404
    assert '/mnt/data: "a"; make them again' in alone.run("true", [file])["stderr"]


def test_hanging_up_stops_the_run_and_erases_its_conversation(alone):
    body = {"lang": "bash", "code": "sleep 600"}
    connection = alone.gateway.send("POST", f"{PREFIX}/exec", json=body, headers=alone.headers)
    assert wait_until(lambda: stored(alone), "the run's conversation") == [("run", DAY_S + 3600)]
    connection.close()
    wait_until(lambda: not stored(alone), "the conversation to be erased")


def test_an_object_has_the_time_of_its_upload(caller):
    before = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
    (file,) = caller.upload({"data/a.csv": b"a"})
    described = caller.request("GET", object_route(file)).json
    modified = datetime.datetime.fromisoformat(described["lastModified"])
    assert before <= modified <= datetime.datetime.now(datetime.UTC)
    assert described["originalFilename"] == "data/a.csv"


def test_a_page_is_downloaded_and_not_rendered(caller):
    (file,) = caller.run("echo '<script>1</script>' > 'Bericht März.html'")["files"]
    headers = caller.request("GET", f"/download/{pair(file)}").headers
    assert headers.get_content_disposition() == "attachment"
    assert "Bericht%20M%C3%A4rz.html" in headers["Content-Disposition"]
    assert headers.get_content_type() != "text/html"


def test_files_of_several_sessions_get_the_names_that_the_call_gives(caller):
    (a, b), (c,) = caller.upload({"a": b"1", "b": b"2"}), caller.upload({"a": b"3"})
    files = [b, a | {"name": "x/one"}, c | {"name": "b"}, b | {"name": "/mnt/data/two"}, a]
    answer = caller.run("find . -type f | sort | xargs grep .", files)
    assert answer["stdout"] == "./a:1\n./b:3\n./two:2\n./x/one:1\n"
    assert (answer["files"], answer["stderr"]) == ([], "")


def test_a_name_from_a_mac_is_one_file_in_both_its_spellings(caller):
    composed, decomposed = (unicodedata.normalize(form, "März.txt") for form in ("NFC", "NFD"))
    (file,) = caller.upload({decomposed: b"a"})
    assert file["name"] == composed
    as_sent = [file | {"name": decomposed}]
    (changed,) = caller.run(f"printf b >> {composed}", as_sent)["files"]
    assert (changed["name"], caller.download(changed)) == (decomposed, b"ab")
    assert caller.run(f"rm {composed}", as_sent)["deleted_files"] == [decomposed]

    (written,) = caller.run(f"printf c > {decomposed}")["files"]
    assert caller.download(written) == b"c"
    twins = caller.run(f"touch {composed} {decomposed}")
    assert (len(twins["files"]), twins["artifact_truncation"]["reasons"]) == (1, {"path": 1})


def test_changes_to_a_skills_files_are_dropped(caller):
    files = caller.upload({"s/a": b"a", "s/b": b"b"}, kind="skill", version="3", read_only="true")
    answer = caller.run("echo x > s/a; rm s/b; echo x > s/c", files)
    assert (names(answer), answer.get("deleted_files")) == (["s/c"], None)


def test_hundreds_of_files_are_carried_on(caller):
    files = caller.run("for n in $(seq 300); do echo $n > $n.txt; done")["files"]
    assert caller.run("cat *.txt | awk '{s += $1} END {print s}'", files)["stdout"] == "45150\n"


def test_more_files_are_taken_than_one_job_copies(caller):
    (file,) = caller.upload({"a": b"a"})
    files = [file | {"name": f"copy-{number}"} for number in range(1001)]
    assert caller.run("ls | wc -l", files)["stdout"] == "1001\n"


def test_the_file_tools_read_text_and_pictures_whole(caller):
    text, picture = "línea\n" * 40000, os.urandom(48960)
    files = caller.upload({"long.txt": text.encode(), "a.png": picture, "empty": b""})
    assert caller.run("cat '/mnt/data/long.txt'", files)["stdout"] == text
    script = "import base64; print(base64.b64encode(open('a.png', 'rb').read()).decode())"
    code = f"python3 - <<'PY'\n{script}\nPY"
    assert base64.b64decode(caller.run(code, files)["stdout"]) == picture
    empty, absent = caller.run("cat empty", files), caller.run("cat absent", files)
    assert (empty["stdout"], empty["stderr"], absent["stdout"]) == ("", "", "")
    assert "No such file or directory" in absent["stderr"]


@pytest.mark.parametrize(
    ("lang", "code", "stdout"),
    [
        ("py", "6 * 7", "42\n"),
        ("py", "print('a'); 6 * 7", "a\n"),
        ("js", "console.log(process.argv[2])", "b c\n"),
        ("bash", "printf 'a\\0b'", "a\0b"),
    ],
)
def test_what_a_program_shows_is_its_stdout(caller, lang, code, stdout):
    answer = caller.run(code, lang=lang, args=["b c"], unknown_field=1)
    assert (answer["stdout"], answer["stderr"]) == (stdout, "")


def test_the_advice_on_c_works(caller):
    assert "compile it with gcc in bash" in caller.run("main", lang="c")["stderr"]
    code = "echo 'int main(void) { return 7; }' | gcc -x c -o /tmp/a - && /tmp/a; echo $?"
    assert caller.run(code)["stdout"] == "7\n"


def test_the_advice_on_charts_in_r_works(caller):
    assert "leave out library(Cairo)" in caller.run("library(Cairo)", lang="r")["stderr"]
    code = "png('a.png'); plot(1); svg('a.svg'); plot(1); pdf('a.pdf'); plot(1); graphics.off()"
    assert names(caller.run(code, lang="r")) == ["a.pdf", "a.png", "a.svg"]


def test_the_default_profile_has_no_lasting_workspace(caller):
    body = {"lang": "bash", "code": "ls; touch a", "runtime_session_hint": unique("hint")}
    for _ in range(2):
        headers = {"X-CodeAPI-Expected-Profile": "default"}
        assert caller.request("POST", "/exec", json=body, headers=headers).json["stdout"] == ""
    headers = {"X-CodeAPI-Expected-Profile": "other"}
    answer = caller.request("POST", "/exec", json=body, headers=headers)
    assert (answer.status, answer.json["code"]) == (400, "execution_profile_mismatch")


def test_earlier_versions_of_librechat_find_their_spellings(caller):
    receipt = caller.send_form(("entity_id", "agent"), ("a.txt", b"a"), route="/upload").json
    file = {"session_id": receipt["session_id"], "id": receipt["files"][0]["fileId"], "name": "a"}
    answer = caller.run("cp a b.txt", [file])
    (listed,) = caller.request("GET", f"/files/{answer['session_id']}?detail=full").json
    assert listed["name"] == f"{answer['session_id']}/{answer['files'][0]['id']}"
    assert listed["metadata"] == {"original-filename": "b.txt"}


def test_a_batch_keeps_the_files_whose_names_can_be_stored(caller):
    parts = [("a", b"1"), ("../b", b"2"), ("./a", b"3"), ("n" * 256, b"4"), ("c", b"5")]
    receipt = caller.send_form(*parts).json
    assert (receipt["message"], receipt["succeeded"], receipt["failed"]) == (
        "partial_success",
        2,
        3,
    )
    errors = [file.get("error", "") for file in receipt["files"]]
    for error, cause in zip(errors[1:4], ["leads out", "two files", "255 bytes"], strict=True):
        assert cause in error
    assert [caller.download(file) for file in references(receipt)] == [b"1", b"5"]
    assert caller.send_form(("/etc/a", b"")).json["message"] == "error"


@pytest.mark.parametrize(
    ("parts", "status", "cause"),
    [
        ([("kind", "user")], 400, "no file"),
        ([("file", "text")], 400, "no file name"),
        ([("kind", "team"), ("a", b"")], 400, "kind must be"),
        ([("a", b""), ("kind", "agent")], 400, "before the files"),
        ([("a", b""), ("read_only", "true")], 400, "before the files"),
        ([("../a", b"")], 400, "leads out"),
        ([("a", b""), ("a/b", b"")], 400, "folder"),
        ([("id", "")] * 21, 413, "20 fields"),
        ([(str(number), b"") for number in range(1001)], 413, "1000 files"),
    ],
)
def test_a_malformed_upload_is_refused_with_its_cause(caller, parts, status, cause):
    answer = caller.send_form(*parts, route="/upload")
    assert answer.status == status
    assert cause in answer.json["message"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"code": None}, "lang and code"),
        ({"lang": 1}, "lang and code"),
        ({"args": "a"}, "args"),
        ({"args": [1]}, "args"),
        ({"timeout": 0}, "timeout"),
        ({"runtime_session_hint": []}, "runtime_session_hint"),
        ({"files": {}}, "list"),
        ({"files": ["a"]}, "needs an id"),
        ({"files": [{"id": "a", "name": "a"}]}, "needs an id"),
        ({"files": [{"id": "a", "storage_session_id": "a", "name": "../a"}]}, "leads out"),
        ({"files": [{"id": "a", "storage_session_id": "a", "name": "a\0b"}]}, "control"),
    ],
)
def test_a_malformed_call_is_refused_with_its_cause(caller, changes, cause):
    body = json.dumps({"lang": "bash", "code": "true"} | changes)
    answer = caller.request("POST", "/exec", body)
    assert answer.status == 400
    assert cause in answer.json["message"]


def test_a_limit_that_the_model_can_keep_to_is_explained_to_it(caller):
    assert "sandpool: args may hold" in caller.run("true", args=["a" * 200_000])["stderr"]


def test_a_pools_lower_ceilings_are_reported_as_librechat_reads_them(tight):
    assert tight.run("true")["stderr"] == ""
    answer = tight.run("seq 10000; touch $(seq 40); head -c 2M /dev/zero > large")
    assert answer["status"] == "OL"
    assert len(answer["files"]) == 10
    report = answer["artifact_truncation"]
    assert report["reasons"] == {"max_files": 30, "size": 1}
    assert (report["skipped_count"], len(report["skipped"])) == (31, 20)


def test_files_that_do_not_fit_are_refused_or_named(tight):
    answer = tight.send_form(("large", bytes(MB + 1)), route="/upload")
    assert (answer.status, answer.json["code"]) == (413, "too_large")
    files = [tight.upload({name: name.encode() * MB})[0] for name in "abc"]
    answer = tight.run("echo ran", files)
    assert answer["stdout"] == "ran\n"
    assert "3 of this chat's files could not be put in /mnt/data" in answer["stderr"]
    assert "limits.workspace_mb" in answer["stderr"]
