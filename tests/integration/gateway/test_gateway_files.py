"""Files over HTTP: streamed both ways, in ranges, and never as a page."""

import hashlib
import http.client
import random
import socket
from urllib.parse import quote, unquote

import pytest

from support import MB, unique
from support.gateway import KEYS, Answer

DIGITS = b"0123456789"


def file_path(chat, name):
    return f"/v1/conversations/{chat}/files/{quote(name)}"


@pytest.fixture(scope="module")
def digits(gateway):
    path = file_path(unique("chat"), "digits.txt")
    assert gateway.request("PUT", path, DIGITS).status == 200
    return path


@pytest.mark.parametrize("chunked", [False, True], ids=["sized", "chunked"])
@pytest.mark.parametrize("size", [0, 1, 4 * MB + 1, 13 * MB])
def test_a_file_comes_back_as_it_was_sent(gateway, size, chunked):
    data, path = random.Random(size).randbytes(size), file_path(unique("chat"), "in/a b+c.bin")
    pieces = (data[at : at + 70_001] for at in range(0, size, 70_001))
    (entry,) = gateway.request("PUT", path, pieces if chunked else data).json["files"]
    assert (entry["path"], entry["sha256"]) == ("in/a b+c.bin", hashlib.sha256(data).hexdigest())
    answer = gateway.request("GET", path)
    assert (answer.status, answer.headers["ETag"]) == (200, f'"{entry["sha256"]}"')
    assert answer.body == data
    if size > MB:
        part = gateway.request("GET", path, headers={"Range": f"bytes=5-{4 * MB - 1}"})
        assert part.body == data[5 : 4 * MB]


@pytest.mark.parametrize(
    ("header", "first", "last"),
    [("2-4", 2, 4), ("7-", 7, 9), ("-3", 7, 9), ("-99", 0, 9), ("9-" + "9" * 30, 9, 9)],
)
def test_a_range_is_a_part(gateway, digits, header, first, last):
    answer = gateway.request("GET", digits, headers={"Range": f"bytes={header}"})
    assert (answer.status, answer.body) == (206, DIGITS[first : last + 1])
    assert answer.headers["Content-Range"] == f"bytes {first}-{last}/10"


@pytest.mark.parametrize("header", ["10-", "-0", "9" * 30 + "-"])
def test_a_range_outside_the_file_is_refused(gateway, digits, header):
    answer = gateway.request("GET", digits, headers={"Range": f"bytes={header}"})
    assert answer.refusal == (416, "range_not_satisfiable")
    assert answer.headers["Content-Range"] == "bytes */10"


@pytest.mark.parametrize(
    "headers",
    [{"Range": text} for text in ("bytes=4-2", "bytes=0-1,3-4", "bytes=", "bytes=-", "lines=1-2")]
    + [{"Range": "bytes=2-4", "If-Range": '"another"'}],
    ids=str,
)
def test_any_other_range_gives_the_whole(gateway, digits, headers):
    answer = gateway.request("GET", digits, headers=headers)
    assert (answer.status, answer.body) == (200, DIGITS)


def test_one_connection_serves_many_requests(gateway, digits):
    connection = gateway.send("HEAD", digits)
    first, head = connection.sock, Answer.of(connection.getresponse())
    assert (head.headers["Content-Length"], head.body) == ("10", b"")
    for method, path, body in [
        ("PUT", digits, DIGITS),
        ("GET", digits + "x", None),
        ("GET", digits, None),
    ]:
        connection.request(method, path, body, {"Authorization": f"Bearer {KEYS['acme']}"})
        answer = Answer.of(connection.getresponse())
    assert answer.body == DIGITS and connection.sock is first


def test_an_earlier_revision_can_be_fetched(gateway):
    path = file_path(unique("chat"), "a.txt")
    assert [gateway.request("PUT", path, text).json["revision"] for text in (b"1", b"22")] == [1, 2]
    assert gateway.request("GET", f"{path}?revision=1").body == b"1"
    assert gateway.request("GET", f"{path}?revision=0").refusal == (404, "not_found")
    for wrong in ("", "-1", "1.0", "x", "9" * 30, "1&revision=2", "1&revison=1"):
        assert gateway.request("GET", f"{path}?revision={wrong}").refusal == (
            400,
            "invalid_request",
        )


@pytest.mark.parametrize("size", [10, 5 * MB])
def test_a_put_that_is_sent_again_is_done_once(gateway, size):
    path, key = file_path(unique("chat"), "a.bin"), {"Idempotency-Key": "put-1"}
    first = gateway.request("PUT", path, bytes(size), headers=key).json
    assert gateway.request("PUT", path, bytes(size), headers=key).json == first | {
        "duplicate": True
    }
    assert gateway.request("PUT", path, b"other", headers=key).refusal == (409, "id_conflict")
    gateway.call(path.split("/")[3], "end")
    assert gateway.request("PUT", path, bytes(size), headers=key).refusal == (409, "id_conflict")


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Type": "multipart/form-data; boundary=x"},
        {"Content-Range": "bytes 1-1/2"},
        {"Content-Encoding": "gzip"},
    ],
    ids=str,
)
def test_a_body_that_is_not_the_whole_file_is_not_stored(gateway, headers):
    answer = gateway.request("PUT", file_path(unique("chat"), "a"), b"x", headers=headers)
    assert answer.refusal == (400, "invalid_request")


@pytest.mark.parametrize("name", ["page.html", "picture.svg", "data.xml", 'é"; x=\\%41 \u202e.htm'])
def test_a_file_is_an_attachment_and_its_name_stays_text(gateway, name):
    path = file_path(unique("chat"), f"folder/{name}")
    gateway.request("PUT", path, b"<html><script>alert(1)</script></html>")
    headers = gateway.request("GET", path).headers
    kind, plain, encoded = headers["Content-Disposition"].split("; ")
    assert kind == "attachment" and plain.isascii() and plain.count('"') == 2
    assert unquote(encoded.removeprefix("filename*=UTF-8''")) == name
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "name", ["", "../a", "%2e%2e%2fa", "a%00b", "a%0d%0ab", "%ff", "100%", "/etc/x"]
)
def test_a_bad_path_is_refused(gateway, name):
    chat = unique("chat")
    for method in ("PUT", "GET"):
        assert gateway.request(method, f"/v1/conversations/{chat}/files/{name}").status == 400
    assert gateway.call(chat, "list").json["files"] == []


@pytest.mark.parametrize("expects", [{}, {"Expect": "100-continue"}], ids=str)
def test_a_file_over_the_limit_is_refused_before_its_bytes(gateway, expects):
    headers = {"Content-Length": str(1 << 40)} | expects
    answer = gateway.request("PUT", file_path(unique("chat"), "a.bin"), headers=headers)
    assert answer.refusal == (413, "too_large")
    assert "limits.file_mb" in answer.json["error"]["message"]


@pytest.mark.parametrize("sent", [100, 9 * MB])
def test_an_upload_that_is_cut_short_stores_nothing(gateway, sent):
    chat = unique("chat")
    headers = {"Content-Length": str(sent + 1)}
    connection = gateway.send("PUT", file_path(chat, "a.bin"), bytes(sent), headers=headers)
    connection.sock.shutdown(socket.SHUT_WR)
    with pytest.raises(ConnectionError):
        connection.getresponse()
    assert gateway.call(chat, "list").json["files"] == []


def test_a_download_that_fails_midway_is_cut_short(gateway):
    chat, size = unique("chat"), 40 * MB
    gateway.request("PUT", file_path(chat, "a.bin"), bytes(size))
    connection = gateway.send("GET", file_path(chat, "a.bin"))
    response = connection.getresponse()
    gateway.call(chat, "end")
    with pytest.raises(http.client.IncompleteRead):
        response.read()


def test_chunks_may_arrive_a_byte_at_a_time(gateway):
    path = file_path(unique("chat"), "a")
    connection = gateway.send("PUT", path, headers={"Transfer-Encoding": "chunked"})
    connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in b"2\r\nab\r\n1;x=y\r\nc\r\n3\r\n\r\n0\r\n0\r\nTrailer: t\r\n\r\n":
        connection.sock.sendall(bytes([byte]))
        assert gateway.request("GET", "/healthz").status == 200
    assert connection.getresponse().status == 200
    assert gateway.request("GET", path).body == b"abc\r\n0"
