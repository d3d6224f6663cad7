"""A job's id leads either client to its own tenant's job alone, and to that job's true outcome."""

import json
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest
import sandpool

from support import wait_until
from support.scenarios import run

FORBIDDEN = {"output": "", "ends": "forbidden"}
SECRET = {"output": "secret\n", "ends": "ok"}


def follow_in_python(url, conversation, tenant, id, code=None, cancel=False, user=None):
    seen = {"output": ""}
    with sandpool.Client(url) as client:
        chat = client.conversation(conversation, tenant=tenant, user=user)
        try:
            job = chat.start(code, "shell", id=id) if code else chat.job(id)
            if cancel:
                job.cancel()
            for piece in job:
                seen["output"] += piece.text
            return seen | {"ends": job.result().status}
        except sandpool.SandpoolError as error:
            return seen | {"ends": error.code}


@pytest.fixture(params=["python", "node"])
def follow_at(request, project):
    def in_node(**orders):
        return json.loads(run(project, "node", "following.mjs", json.dumps(orders)))

    return follow_in_python if request.param == "python" else in_node


@pytest.fixture
def owner(pool):
    return pool.conversation(tenant="a")


@pytest.fixture
def follow(follow_at, pool, owner):
    return lambda **orders: follow_at(url=pool.url, conversation=owner.name, id="j", **orders)


def test_only_its_tenant_picks_a_job_up(owner, follow):
    owner.shell("echo secret", id="j", stream=True)
    assert follow(tenant="b") == FORBIDDEN
    assert follow(tenant=None) == FORBIDDEN
    assert follow(tenant="a") == SECRET


def test_only_its_user_picks_a_job_up(owner, follow):
    assert follow(tenant="a", user="ann", code="echo secret") == SECRET
    assert follow(tenant="a", user="bob") == FORBIDDEN
    assert follow(tenant="a", code="echo secret") == {"output": "", "ends": "id_conflict"}
    assert follow(tenant="a", user="ann") == SECRET


def test_the_events_of_an_older_pool_are_shown_to_the_owner_alone(pool, owner, follow):
    owner.shell("echo secret", id="j", stream=True)
    key, events = pool.client.reply_key(owner.name), pool.client.replies(owner.name)
    pool.client.redis.xtrim(key, 0, approximate=False)
    for event in events:
        event.pop("tenant", None)
        pool.client.redis.xadd(key, {"id": "j", "event": msgpack.packb(event)})
    assert follow(tenant="b") == FORBIDDEN
    assert follow(tenant="a") == SECRET


def test_sending_the_same_id_does_not_get_another_tenants_result(pool, owner, follow):
    def accepted():
        events = pool.client.replies(owner.name)
        return sum(event["type"] == "accepted" and event["id"] == "j" for event in events)

    blocker = owner.start("sleep 600", "shell")
    theirs = owner.start("echo secret", "shell", id="j", stream=True)
    theirs.wait_for("accepted")
    with ThreadPoolExecutor() as threads:
        ours = threads.submit(follow, tenant="b", code="echo mine")
        wait_until(lambda: accepted() == 2, "both jobs", 60)
        owner.call("cancel", target=blocker.id)
        assert ours.result() == FORBIDDEN
    assert theirs.result()["stdout"] == "secret\n"


def test_another_tenants_refusal_does_not_hide_the_result(pool, owner, follow):
    owner.shell("echo secret", id="j", stream=True)
    assert pool.conversation(owner.name, tenant="b").call("list", id="j")["status"] == "rejected"
    assert follow(tenant="a") == SECRET


def test_a_malformed_tenant_is_refused(follow):
    assert follow(tenant="a b", code="true")["ends"] == "invalid_job"


@pytest.fixture(scope="module")
def small_pool(make_module_pool):
    return make_module_pool({"limits.queued_jobs": 1})


def test_a_cancelled_resend_that_meets_a_full_queue_gets_the_stored_result(small_pool, follow_at):
    def refusals():
        return sum(e.get("status") == "rejected" for e in small_pool.client.replies(chat.name))

    chat, other = small_pool.conversation(), small_pool.conversation()
    chat.shell("touch done", id="j", stream=True)
    blocker = other.start("sleep 600", "shell")
    blocker.wait_for("started")
    other.start("true", "shell").wait_for("accepted")
    orders = {"url": small_pool.url, "conversation": chat.name, "tenant": None, "id": "j"}
    with ThreadPoolExecutor() as threads:
        resend = threads.submit(follow_at, **orders, code="touch done", cancel=True)
        wait_until(lambda: resend.done() or refusals() >= 2, "a second refusal", 60)
        other.call("cancel", target=blocker.id)
        assert resend.result()["ends"] == "ok"
    other.list()
