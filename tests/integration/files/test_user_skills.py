"""Skills that belong to one user."""

import pytest
from fixtures.stored import NOT_FOUND, history, ok, write

from support import outcome, unique

SECRET = "salaries-of-2026"
SHOW = "cd /skills; grep -rh '^is ' . | sort"


@pytest.fixture
def people(pool):
    """Ann, Bob and a caller that names no user, all in one conversation of one tenant."""
    name, tenant = unique("chat"), unique("tenant")
    users = ({"user": "ann"}, {"user": "bob"}, {})
    return [pool.conversation(name, tenant=tenant, **user) for user in users]


def create(chat, text, name="pay", **fields):
    return chat.call("skill_create", name=name, description="Pay", text=f"is {text}\n", **fields)


def listed(chat):
    skills = ok(chat, "skill_list")["skills"]
    return [(s["name"], s.get("private", False)) for s in skills if s["description"] == "Pay"]


def test_a_colleague_can_neither_read_a_users_data_file_nor_replace_it(pool, people):
    ann, *colleagues = people
    elsewhere = pool.conversation(**ann.defaults)
    write(elsewhere, "data.csv", f"is {SECRET}\n")
    absent = {op: colleagues[0].call(op, name="pay") for op in ("skill_mount", "skill_delete")}
    assert create(elsewhere, "ann's", paths=["data.csv"])["replaced"] is False
    ok(ann, "skill_mount", name="pay")
    assert listed(ann) == [("pay", True)]
    for colleague in colleagues:
        assert listed(colleague) == []
        for op, before in absent.items():
            answer = colleague.call(op, name="pay")
            assert (outcome(answer), answer["error"]) == (NOT_FOUND, before["error"])
        made = create(colleague, "another")
        assert (made["replaced"], made["warnings"]) == (False, [])
        assert colleague.output("ls /skills", "shell") == ""
        ok(colleague, "skill_delete", name="pay")
    assert ann.output(SHOW, "shell") == f"is ann's\nis {SECRET}\n"
    namesake = pool.conversation(tenant=unique("tenant"), user="ann")
    assert listed(namesake) == []


def test_replacing_is_announced(people):
    ann, _, anyone = people
    for chat, words in ((ann, "this user's earlier skill"), (anyone, "for everyone")):
        create(chat, "first")
        result = create(chat, "second")
        [warning] = result["warnings"]
        assert result["replaced"] is True and "replaces" in warning and words in warning


def test_a_users_skill_hides_the_tenants_and_leaves_it_alone(people):
    ann, bob, anyone = people
    create(anyone, "shared")
    ok(bob, "skill_mount", name="pay")
    made = create(ann, "ann's")
    assert made["replaced"] is False and "hides the shared skill" in made["warnings"][0]
    ok(ann, "skill_mount", name="pay")
    assert (listed(ann), listed(bob)) == ([("pay", True)], [("pay", False)])
    assert [chat.output(SHOW, "shell") for chat in (ann, bob)] == ["is ann's\n", "is shared\n"]
    ok(ann, "skill_delete", name="pay")
    assert outcome(ann.call("skill_delete", name="pay")) == ("rejected", "forbidden")
    assert ann.output(SHOW, "shell") == "is shared\n"


def test_neither_a_resend_nor_the_history_tells_a_colleague(people):
    ann, *colleagues = people
    create(ann, SECRET, id="one")
    mounted = ok(ann, "skill_mount", name="pay", id="two")
    run = {"language": "shell", "code": "cat /skills/pay/SKILL.md; touch made", "id": "three"}
    ok(ann, "run", explain="Using pay", **run)
    for colleague in colleagues:
        answers = [
            create(colleague, SECRET, id="one"),
            colleague.call("skill_mount", name="pay", id="two"),
            colleague.call("run", **run),
        ]
        assert {outcome(answer) for answer in answers} == {("rejected", "id_conflict")}
        page = ok(colleague, "history")
        [entry] = page["history"]
        assert (entry["user"], entry["result"]["files"][0]["path"]) == ("ann", "made")
        assert "code" in entry["left_out"]
        told = repr([answers, entry])
        assert page["skills"] == {} and not any(word in told for word in (SECRET, "pay", "skill"))
    assert ok(ann, "skill_mount", name="pay", id="two") == mounted | {"duplicate": True}
    *_, own = entries = history(ann)
    assert [entry["op"] for entry in entries] == ["skill_create", "skill_mount", "run"]
    assert SECRET in own["result"]["stdout"] and list(own["replay"]["skills"]) == ["pay"]


def test_new_names_for_users_bring_no_new_room(people):
    anyone, longest = people[-1], "x" * 128
    fields = {"name": longest, "description": "Pay", "text": "t"}
    users = [f"{n:03}".ljust(128, "u") for n in range(100)]
    for ticket in [anyone.send("skill_create", user=user, **fields) for user in users]:
        assert ticket.result()["status"] == "ok"
    for chat in people:
        assert outcome(create(chat, "more")) == ("rejected", "quota_exceeded")
    assert ok(anyone, "skill_create", user=users[0], **fields)["replaced"]
    ok(anyone, "skill_delete", user=users[0], name=longest)
    assert create(anyone, "more")["status"] == "ok"


@pytest.mark.parametrize("user", ["", "../ann", "ann@example.org", "x" * 129, 7])
def test_a_malformed_user_is_refused_and_not_taken_for_none(people, user):
    result = create(people[-1], SECRET, user=user)
    assert outcome(result) == ("rejected", "invalid_job")
    assert result["error"]["message"].startswith("user must be")
    assert listed(people[-1]) == []
