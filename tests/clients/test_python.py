"""What the shared scenarios leave out: the vectors, outages, several pools, and local files."""

import json
import multiprocessing
import os

import msgpack
import pytest
import sandpool
from sandpool import wire

from support import MB, ROOT, Node, Redis, Scheduler, unique, wait_until
from support.scenarios import revive_bytes
from support.servers import AclRedis, Sentinel, login, password


def vectors(name):
    return json.loads(
        (ROOT / f"schemas/vectors/{name}.json").read_text(),
        object_hook=revive_bytes,
    )


@pytest.fixture
def chat(pool):
    with sandpool.Client(pool.url) as client:
        yield client.conversation(unique("chat"))


def test_jobs_encode_as_the_vectors_do():
    plain = [each for each in vectors("valid-jobs") if "value" in each and not each.get("lenient")]
    assert len(plain) > 20
    for vector in plain:
        golden = msgpack.unpackb(bytes.fromhex(vector["hex"]))
        assert msgpack.unpackb(wire.encode_job(vector["value"])) == golden, vector["name"]


def test_jobs_that_would_be_dead_letters_are_not_sent():
    dead = [v["value"] for v in vectors("invalid-jobs") if v.get("dead") and "value" in v]
    maps = [job for job in dead if isinstance(job, dict)]
    assert maps
    for job in maps:
        with pytest.raises(sandpool.Rejected, match="invalid_job"):
            wire.encode_job(job)


def test_events_decode_as_the_vectors_do():
    errors = {"rejected": sandpool.Rejected, "internal_error": sandpool.InternalError}
    for vector in vectors("events"):
        event = wire.decode_event(bytes.fromhex(vector["hex"]))
        assert event == vector["value"], vector["name"]
        if event.get("status") in errors:
            with pytest.raises(errors[event["status"]]) as caught:
                wire.checked_result(event)
            assert caught.value.code == event["error"]["code"]
        elif event["type"] == "result":
            assert wire.checked_result(event).status == event["status"]


def test_local_files_go_up_and_come_down_in_ranges(chat, tmp_path):
    data = os.urandom(2 * MB + 5)
    (tmp_path / "big").write_bytes(data)
    chat.upload(tmp_path / "big")
    chat.upload({"empty": b"", "in/copy": tmp_path / "big"})
    assert chat.download("empty") == b""
    assert chat.download("in/copy", offset=7, length=MB + 1) == data[7 : MB + 8]
    assert chat.download_to("big", tmp_path / "back").read_bytes() == data
    with pytest.raises(sandpool.Rejected, match="not_found"):
        chat.download_to("none", tmp_path / "back")
    assert sorted(os.listdir(tmp_path)) == ["back", "big"]


def test_pieces_keep_to_one_revision(chat):
    chat.upload({"f": b"a" * 7 * MB})
    pieces = []
    for piece in chat.pieces("f"):
        pieces.append(piece)
        chat.write("f", "replaced meanwhile")
    assert pieces == [b"a" * MB] * 7


def test_a_large_upload_is_done_once_under_its_id(chat):
    files = {"text": "ä" * 3 * MB, "empty": b"", "bytes": bytearray(b"abc")}
    first, again = (chat.upload(files, id="once", explain="Storing") for _ in range(2))
    assert (first.id, first.explain, first.duplicate) == ("once", "Storing", False)
    assert (again.duplicate, again.revision) == (True, 1)
    assert chat.download("text").decode() == files["text"]
    assert [entry["size"] for entry in chat.list()] == [3, 0, 6 * MB]


def test_a_new_conversation_does_not_wait_for_the_blocked_read(pool, monkeypatch):
    monkeypatch.setattr("sandpool.delivery._FIRST_CHECK_S", 900)
    with sandpool.Client(pool.url, socket_timeout=900) as client:
        for _ in range(3):
            job = client.conversation(unique("chat")).start("echo a", "shell")
            assert job.result(timeout=60).stdout == "a\n"


@pytest.mark.parametrize(
    "arguments",
    ["[]", '{"path": 5}', '{"path": "\\ud800"}', {"path": "a", "limit": 10**30}, {}, 7],
)
def test_a_models_mistakes_come_back_as_text(chat, arguments):
    outcome = chat.dispatch("read_file", arguments)
    assert outcome.is_error
    assert "invalid_job" in outcome.text


def test_a_forked_child_and_its_parent_both_go_on(chat):
    chat.write("a", "parent")
    child = multiprocessing.get_context("fork").Process(target=chat.write, args=("a", "child"))
    child.start()
    child.join(30)
    assert child.exitcode == 0
    assert chat.read("a").text == "child"


def test_conversations_are_spread_over_pools(folder, launch):
    servers = [launch(AclRedis(folder)) for _ in range(2)]
    names = [f"chat-{number}" for number in range(20)]
    with sandpool.Client([login(server.url, "backend") for server in servers]) as client:
        for name in names:
            client.conversation(name).start("1")
    for index, server in enumerate(servers):
        jobs = [msgpack.unpackb(e[b"job"]) for _, e in server.client.redis.xrange("sandpool:jobs")]
        expected = [name for name in names if wire.pool_index(name, 2) == index]
        assert [job["conversation"] for job in jobs] == expected != []
    assert all(wire.pool_index(name, 3) in (wire.pool_index(name, 2), 2) for name in names)


def test_giving_up_names_the_cause(folder, launch):
    def failure(url, action=lambda chat: chat.list(id="mine")):
        client = sandpool.Client(url, patience=0)
        with client, pytest.raises(sandpool.Unavailable) as caught:
            action(client.conversation("c"))
        assert caught.value.job_id == "mine"
        return caught.value.code

    server = launch(AclRedis(folder))
    backend = login(server.url, "backend")
    assert failure(f"unix://{folder}/none.sock") == "unreachable"
    assert failure(backend.replace(password("backend"), "wrong")) == "refused"
    assert failure(backend) == "no_scheduler"
    assert failure(backend, lambda chat: chat.job("mine").result()) == "unknown_job"


def test_a_full_queue_is_outwaited(folder, launch):
    server = launch(Redis(folder))
    launch(Scheduler(folder, server.url, {"limits.queued_jobs": 1}))

    def refusals(name):
        return [e for e in server.client.replies(name) if e.get("status") == "rejected"]

    with sandpool.Client(server.url) as client, sandpool.Client(server.url, patience=1) as hasty:
        first, second, third = (client.conversation(name).start("1") for name in "abc")
        wait_until(lambda: refusals("b") and refusals("c"), "the refusals")
        with pytest.raises(sandpool.Rejected, match="overloaded"):
            hasty.conversation("d").list()
        with pytest.raises(TimeoutError):
            first.result(timeout=0.01)
        assert third.cancel()
        launch(Node(folder, server.url))
        assert [job.result().status for job in (first, second, third)] == ["ok", "ok", "cancelled"]
        assert {event["id"] for event in server.client.replies("b")} == {second.id}
        assert [entry["conversation"] for entry in client.conversations()] == ["a", "b"]


def test_the_backend_user_finds_its_master_through_sentinel(folder, launch):
    server = launch(AclRedis(folder))
    sentinel = launch(Sentinel(folder, server))
    launch(Scheduler(folder, login(server.url, "scheduler")))
    with sandpool.Client(login(f"redis+sentinel://{sentinel.host}/main", "backend")) as client:
        job = client.conversation("c").start("1", commit=False)
        assert job.cancel()
        assert job.result().status == "cancelled"


def test_closing_releases_those_who_wait(folder, launch):
    client = sandpool.Client(launch(Redis(folder)).url)
    chat = client.conversation("c")
    job = chat.start("1")
    client.close()
    for action in (job.result, chat.list):
        with pytest.raises(sandpool.Unavailable, match="closed"):
            action()
