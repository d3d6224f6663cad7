"""Malformed jobs: each ends in a rejection or a dead letter, and the next job is served."""

import msgpack
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import outcome, unique, wait_until

RUN = {"op": "run", "language": "python", "code": "print(1)"}
DEEP = b"\x91" * 100_000 + b"\x01"
HUGE_ARRAY = b"\xdd\xff\xff\xff\xff"
HUGE_MAP = b"\xdf\xff\xff\xff\xff"
HUGE_TEXT = b"\xdb\xff\xff\xff\xff"


@pytest.fixture
def chat(pool):
    """A conversation that the test must leave empty and in working order."""
    chat = pool.conversation()
    yield chat
    assert chat.output("ls -A; echo served", "shell") == "served\n"


def with_raw_field(job, key, raw_value):
    """Encode a job with one more field, whose value is given as msgpack bytes."""
    return msgpack.packb(job | {"placeholder": None}).replace(
        b"\xabplaceholder\xc0", msgpack.packb(key) + raw_value
    )


def dead_letter(client, entry):
    return wait_until(lambda: client.dead_letters().get(entry), "a dead letter")


@pytest.mark.parametrize(
    ("fields", "culprit"),
    [
        ({"op": None}, "op"),
        ({"op": "launch"}, "launch"),
        ({"op": 7}, "op"),
        ({"op": "list", "tenant": "a/b"}, "tenant"),
        ({"op": "list", "priority": "urgent"}, "priority"),
        ({"op": "list", "explain": ["x"]}, "explain"),
        ({"op": "list", "max_wait_ms": "soon"}, "max_wait_ms"),
        ({"op": "list", "reply_to": "a b"}, "reply_to"),
        (RUN | {"code": None}, "code"),
        (RUN | {"code": 7}, "code"),
        (RUN | {"code": b"print('\xff')"}, "code"),
        (RUN | {"language": None}, "language"),
        (RUN | {"args": "one"}, "args"),
        (RUN | {"args": [1]}, "args"),
        (RUN | {"args": ["a\0b"]}, "args"),
        (RUN | {"stdin": 7}, "stdin"),
        (RUN | {"stream": "yes"}, "stream"),
        (RUN | {"limits": [1]}, "limits"),
        (RUN | {"limits": {"timeout_ms": 0}}, "timeout_ms"),
        (RUN | {"limits": {"timeout_ms": 1.5}}, "timeout_ms"),
        (RUN | {"limits": {"timeout_ms": float("nan")}}, "timeout_ms"),
        (RUN | {"limits": {"memory_mb": -1}}, "memory_mb"),
        ({"op": "upload"}, "files"),
        ({"op": "upload", "files": {"a": b"x"}}, "files"),
        ({"op": "upload", "files": [{"path": "a"}]}, "data"),
        ({"op": "upload", "files": [{"data": b"x"}]}, "path"),
        ({"op": "download"}, "path"),
        ({"op": "download", "path": "a", "offset": -1}, "offset"),
    ],
)
def test_a_bad_field_is_named(chat, fields, culprit):
    job = chat.job("list") | fields
    result = chat.client.send_bytes(msgpack.packb(job), chat.name, job["id"]).result()
    assert outcome(result) == ("rejected", "invalid_job")
    assert culprit in result["error"]["message"]


def test_another_version_is_unsupported(chat):
    assert outcome(chat.call("list", v=2)) == ("rejected", "unsupported_version")


def test_arguments_too_long_for_a_program_are_rejected(chat):
    assert chat.run("print(1)", args=["x" * 3_000_000])["status"] == "rejected"


@pytest.mark.parametrize(
    ("key", "raw_value"),
    [
        pytest.param("extra", b"", id="missing value"),
        pytest.param("extra", b"\xa5ab", id="truncated"),
        pytest.param("extra", b"\xc1", id="reserved byte"),
        pytest.param("extra", b"\x01\x02", id="trailing bytes"),
        pytest.param("extra", DEEP, id="too deep"),
        pytest.param("extra", HUGE_ARRAY, id="huge array"),
        pytest.param("extra", HUGE_MAP, id="huge map"),
        pytest.param("extra", HUGE_TEXT, id="huge text"),
        pytest.param("op", b"\xa4list", id="duplicate key"),
        pytest.param("explain", b"\xa2\xff\xfe", id="text that is not UTF-8"),
    ],
)
def test_a_broken_job_with_a_readable_address_is_rejected(chat, key, raw_value):
    job = chat.job("list")
    ticket = chat.client.send_bytes(with_raw_field(job, key, raw_value), chat.name, job["id"])
    assert outcome(ticket.result()) == ("rejected", "invalid_job")
    assert ticket.result()["error"]["message"]


@pytest.mark.parametrize(
    "payload",
    [b"", b"\xc1", b'{"id": "a", "conversation": "b"}', b"\x80", DEEP, HUGE_ARRAY, HUGE_MAP],
    ids=["empty", "reserved byte", "JSON", "empty map", "too deep", "huge array", "huge map"],
)
def test_an_unreadable_entry_becomes_a_dead_letter(chat, payload):
    letter = dead_letter(chat.client, chat.client.add(payload))
    assert letter["reason"]
    assert int(letter["bytes"]) == len(payload)


@pytest.mark.parametrize("field", ["id", "conversation"])
@pytest.mark.parametrize(
    "value",
    [None, 7, "", ".hidden", "../up", "a b", "a\0b", "é", pytest.param("x" * 129, id="long")],
)
def test_a_job_with_a_bad_address_is_a_dead_letter_without_its_payload(chat, field, value):
    job = chat.job("run", language="python", code="print('confidential')") | {field: value}
    letter = dead_letter(chat.client, chat.client.add(msgpack.packb(job)))
    assert field in letter["reason"]
    assert "confidential" not in str(letter)


def test_an_entry_without_a_job_field_becomes_a_dead_letter(chat):
    entry = chat.client.redis.xadd("sandpool:jobs", {"task": "x"}).decode()
    assert "job" in dead_letter(chat.client, entry)["reason"]


def test_the_longest_and_oddest_addresses_work(pool):
    name = (unique("-") + ":A_z.0..").ljust(128, ":")
    chat = pool.conversation(name, tenant=name)
    chat.upload({"ballast": bytes(1 << 20)})
    assert chat.output("ls", "shell", id=name) == "ballast\n"


def test_a_job_over_the_default_size_limit_is_rejected(chat):
    result = chat.try_upload({f"part{n}": bytes(22 << 20) for n in range(3)})
    assert outcome(result) == ("rejected", "too_large")


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**64 - 1),
    st.floats(),
    st.text(max_size=8),
    st.binary(max_size=8),
)
KEYS = st.sampled_from(["path", "data", "timeout_ms", "memory_mb"]) | st.integers(0, 3)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=5
)
FIELDS = st.sampled_from(
    "v op tenant priority explain trace language path args stdin stream inputs limits "  # noqa: SIM905
    "revision commit files offset length".split()
)
VALID_JOBS = st.sampled_from(
    [
        {"op": "run", "language": "shell", "code": "true"},
        {"op": "upload", "files": [{"path": "a", "data": b"1"}]},
        {"op": "download", "path": "a"},
    ]
)


@settings(
    max_examples=300,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
    derandomize=True,
    database=None,
)
@given(valid=VALID_JOBS, damage=st.dictionaries(FIELDS, VALUES, max_size=2))
def test_no_field_value_goes_unanswered_or_breaks_the_pool(pool, valid, damage):
    chat = pool.conversation()
    chat.upload({"a": "0123"})
    result = chat.client.send(chat.job("list") | valid | damage).result()
    assert result["status"] != "internal_error"
    assert result["status"] == "ok" or result["error"]["message"]
