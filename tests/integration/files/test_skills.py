"""The skill operations. What the built-in skills say is tested elsewhere."""

import json

import pytest
from fixtures.stored import NOT_FOUND, history, ok, write

from support import MB, outcome, unique

BUILT_IN = {"docx", "pdf", "pptx", "xlsx"}


@pytest.fixture
def chat(pool):
    return pool.conversation(tenant=unique("tenant"))


def sibling(chat):
    return chat.client.conversation(**chat.defaults)


def create(chat, name="report", **fields):
    fields = {"description": "Monthly reports", "text": "# Steps\n"} | fields
    return chat.call("skill_create", name=name, **fields)


def listed(chat):
    return {skill["name"]: skill["description"] for skill in ok(chat, "skill_list")["skills"]}


def test_a_built_in_skill_is_seen_once_it_is_mounted(chat):
    assert set(listed(chat)) == BUILT_IN and all(listed(chat).values())
    assert chat.shell("ls /skills")["stdout"] == ""
    result = ok(chat, "skill_mount", name="xlsx")
    assert result["text"].startswith("---\nname: xlsx\n")
    assert (result["revision"], chat.list()) == (0, {})
    seen = chat.output("ls /skills; cmp - /skills/xlsx/SKILL.md", "shell", stdin=result["text"])
    assert seen == "xlsx\n"
    assert sibling(chat).shell("ls /skills")["stdout"] == ""


def test_a_skill_carries_its_files_to_another_conversation(chat):
    chat.shell("mkdir -p bin/lib; echo 'echo tool' >bin/t; chmod +x bin/t; touch bin/lib/東 a b")
    assert create(chat, paths=["bin", "/sandbox/a"])["status"] == "ok"
    ok(chat, "end")
    other = sibling(chat)
    assert listed(other)["report"] == "Monthly reports"
    ok(other, "skill_mount", name="report")
    seen = other.output("cd /skills/report; bin/t; find * -type f | sort", "shell")
    assert seen.split() == ["tool", "SKILL.md", "a", "bin/lib/東", "bin/t"]


@pytest.mark.parametrize("description", ["Plain", 'Use for: "quotes" # and \\ too', "[yes", "no"])
def test_front_matter_is_valid_yaml_and_keeps_other_keys(chat, description):
    text = "---\nname: other\ndescription: >\n  folded\n  lines\nlicense: MIT\n---\n# Body\n"
    create(chat, description=description, text=text)
    mounted = ok(chat, "skill_mount", name="report")["text"]
    _, front, body = mounted.split("---\n")
    fields = dict(line.split(": ", 1) for line in front.splitlines())
    assert list(fields) == ["name", "description", "license"]
    assert (body.strip(), listed(chat)["report"]) == ("# Body", description)
    quoted = json.dumps(description)
    assert fields["description"] in ({quoted, "Plain"} if description == "Plain" else {quoted})


def test_a_skill_is_private_to_its_tenant(pool, chat):
    create(chat, text="ours")
    stranger = pool.conversation(tenant=unique("tenant"))
    assert set(listed(stranger)) == BUILT_IN
    for op in ("skill_mount", "skill_delete"):
        assert outcome(stranger.call(op, name="report")) == NOT_FOUND
    create(stranger, text="theirs")
    for owner, text in ((chat, "ours"), (stranger, "theirs")):
        ok(owner, "skill_mount", name="report")
        assert owner.output("tail -n 1 /skills/report/SKILL.md", "shell").strip() == text


@pytest.mark.parametrize(
    "change",
    ["echo x >>report/SKILL.md", "rm report/SKILL.md", "touch report/new", "mkdir new"],
)
def test_a_run_cannot_change_a_skill(chat, change):
    create(chat)
    text = ok(chat, "skill_mount", name="report")["text"]
    assert chat.output(f"cd /skills; {change} || echo refused", "shell") == "refused\n"
    assert chat.output("print(open('/skills/report/SKILL.md').read(), end='')") == text


def test_a_run_sees_a_mounted_skill_as_it_is_now(chat):
    write(chat, "old.txt", "x")
    create(chat, paths=["old.txt"])
    ok(chat, "skill_mount", name="report")
    assert chat.output("ls /skills/report", "shell") == "SKILL.md\nold.txt\n"
    create(sibling(chat), text="second")
    assert chat.output("ls /skills/report", "shell") == "SKILL.md\n"
    ok(sibling(chat), "skill_delete", name="report")
    assert chat.output("ls /skills", "shell") == ""
    first, second, third = (e["replay"].get("skills") for e in history(chat) if e["op"] == "run")
    assert first["report"] != second["report"] and not third


def test_resends_do_not_undo_later_changes(chat):
    create(chat, text="first", id="create")
    mounted = ok(chat, "skill_mount", name="report", id="mount")
    ok(chat, "skill_delete", name="report", id="delete")
    assert create(chat, text="first", id="create")["duplicate"] is True
    assert set(listed(chat)) == BUILT_IN
    create(chat, text="second")
    assert ok(chat, "skill_delete", name="report", id="delete")["duplicate"] is True
    again = ok(chat, "skill_mount", name="report", id="mount")
    assert again == mounted | {"duplicate": True}
    assert "second" in ok(chat, "skill_mount", name="report")["text"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"name": "xlsx"}, "forbidden"),
        ({"name": "../up"}, "invalid_job"),
        ({"description": "two\nlines"}, "invalid_job"),
        ({"description": "x" * 1025}, "invalid_job"),
        ({"paths": ["absent"]}, "not_found"),
        ({"paths": ["large"]}, "too_large"),
    ],
)
def test_a_refused_skill_leaves_the_earlier_one(chat, fields, code):
    chat.upload({"large": bytes(5 * MB + 1)})
    create(chat, description="Earlier")
    before = listed(chat)
    assert outcome(create(chat, **fields)) == ("rejected", code)
    assert listed(chat) == before


@pytest.mark.parametrize("name", ["xlsx", "pdf"])
def test_a_built_in_skill_cannot_be_deleted(chat, name):
    assert outcome(chat.call("skill_delete", name=name)) == ("rejected", "forbidden")


def test_a_tenants_own_pdf_skill_takes_the_place_of_the_built_in_one(chat):
    built_in = listed(chat)
    assert create(chat, name="pdf")["status"] == "ok"
    assert listed(chat) == built_in | {"pdf": "Monthly reports"}
    assert ok(chat, "skill_mount", name="pdf")["text"].endswith("# Steps\n")
    ok(chat, "skill_delete", name="pdf")
    assert listed(chat) == built_in


def test_a_tenant_may_keep_a_hundred_skills_and_still_replace_one(chat):
    for ticket in [
        chat.send("skill_create", name=f"s{n}", description="d", text="t") for n in range(100)
    ]:
        assert ticket.result()["status"] == "ok"
    assert outcome(create(chat)) == ("rejected", "quota_exceeded")
    assert create(chat, "s7")["status"] == "ok"
    ok(chat, "skill_delete", name="s8")
    assert create(chat)["status"] == "ok"
