"""Writes a target's first inputs to a folder: seeds.py TARGET FOLDER.

Each target has a function of its name.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import msgpack

VECTORS = Path(__file__).resolve().parents[2] / "schemas/vectors"
SEPARATOR = b"~~~~"


def parts(*items: str | bytes) -> bytes:
    return SEPARATOR.join(item.encode() if isinstance(item, str) else item for item in items)


def job() -> Iterator[bytes]:
    for name in ("valid-jobs.json", "invalid-jobs.json"):
        for vector in json.loads((VECTORS / name).read_text()):
            yield bytes.fromhex(vector["hex"])


def path() -> Iterator[bytes]:
    yield parts("a.txt", "/sandbox/out/b.tar.gz", "./out//c/../d", "out", "a.txt/e")
    yield parts("../a", "/etc/a", "/sandboxes/a", "/sandbox", "a\nb", b"\xff")
    yield parts("cafe\u0301/a", "caf\u00e9/b", "\u1112\u1161\u11ab", "\ud55c", "\u212b")
    yield parts("d/" * 31 + "f", "n" * 255)
    yield parts("\u0958" * 42, "/".join(["\u0344" * 50] * 5))


def jwt() -> Iterator[bytes]:
    claims = {"iss": "a", "aud": ["c", "b"], "sub": "ann", "nbf": 990, "exp": 1200.5}
    yield parts('{"alg": "EdDSA"}', json.dumps(claims), bytes(64))
    yield parts('{"alg": "RS256", "crit": []}', json.dumps(claims | {"aud": "b", "exp": 9}), "")
    yield b"e30.e30.-_8"
    yield b"MCowBQYDK2VwAyEA" + b"A" * 43 + b"="


def librechat_call() -> Iterator[bytes]:
    files = [
        {"id": "1", "storage_session_id": "S" * 21, "name": "/mnt/data/cafe\u0301"},
        {"id": "2", "name": "caf\u00e9"},
        {"id": "3", "session_id": "u", "name": "a/../b"},
    ]
    body = json.dumps({"session_id": "u" * 21, "files": files})
    for header in ("Bearer 0123456789abcdef", "Basic MDEyMzQ1Njc4OWFiY2RlZjo=", "Bearer e30.e30."):
        yield parts(header, body)


def e2b_texts() -> Iterator[bytes]:
    message = json.dumps({"process": {"cmd": "/bin/bash", "args": ["-c", "ls"]}}).encode()
    frame = bytes(4) + bytes([len(message)]) + message
    shown = '{"\u00e9\u2028":\n[1e3, null, "\U0001f600"]}'
    yield parts(frame, "a%2520b=%25C3%25A9+&c=", "2026-01-31T12:00:00.25+01:00", shown)
    yield parts(frame[:-1], "a", "1970-01-01T00:00:00Z", "'text'")


def open_webui_call() -> Iterator[bytes]:
    fenced = "  ```sh\r\n  echo 1\n```js\n```\n  ```"
    run = {"code": fenced, "args": '["a", 1.0]', "inputs": ["b", 2], "timeout_ms": "9"}
    yield parts("/tools/run_code", json.dumps(run))
    yield parts("/execute", json.dumps({"command": "~~~\nls\n~~~", "tenant": ""}))
    yield parts("/files/replace", json.dumps({"path": "a", "old": "b", "new": "", "all": "True"}))
    yield parts("/files/write", json.dumps({"path": "a", "content": "b", "\u00e9" * 50: 1}))


def entry(number: int, revision: int, oldest: int) -> bytes:
    state = {"tenant": "acme", "revision": revision, "oldest": oldest, "skills": ["xlsx"]}
    state |= {"manifest": f"{revision}.manifest", "history_bytes": 900, "journal_bytes": 1 << 40}
    return msgpack.packb({"entry": number, "id": f"j{number}", "op": "upload", "state": state})


def journal() -> Iterator[bytes]:
    blob = {"blob": "1.a", "size": 1 << 40, "sha256": "ab"}
    file = blob | {"mime": "text/csv", "revision": 1, "modified_ns": 1, "uploaded": True}
    files = [{"path": "d"}, file | {"path": "d/a.csv"}, file | {"path": "e", "executable": True}]
    first = msgpack.packb({"files": files, "released": []})
    second = msgpack.packb({"files": files[:1], "released": [blob, blob | {"blob": "1.b"}]})
    rest = (first, second, "1.manifest", "2.manifest", "1", "2")
    yield parts(entry(1, 1, 1), "", "", first)
    yield parts(entry(1, 1, 1), entry(2, 2, 1), "", *rest)
    yield parts(entry(1, 1, 1), entry(2, 2, 1), entry(3, 2, 2), *rest)


def edit() -> Iterator[bytes]:
    text = "name,price\ncaf\u00e9,3\ntea,2\n\n\n\n\n\n\n\ntea,4"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        for end in ("\n", "\r\n", "\r"):
            yield parts(text.replace("\n", end).encode(encoding), "3\ntea", "4\nmilk,1\ntea")
    yield parts(text, "tea", "cocoa", "all")
    yield parts(text, "tea", "cocoa")
    yield parts("def f():\n\treturn 1\n", "def f():\n    return 1", "")
    yield parts("a\rb\nc\r\nd", "b", "")
    yield parts("\u00e9" * 400 + "x" + "y" * 400, "x", "z")


def http_range() -> Iterator[bytes]:
    for header in ("bytes=0-9", "bytes=5-", "Bytes=-5", "bytes=0-1,3-4", f"bytes={2**63}-{2**64}"):
        for size in ("0", "10", str(2**63 - 1)):
            yield parts(header, size)


def http_keys() -> Iterator[bytes]:
    text = "jwt:MCow acme\n0123abcd acme # first\n\n\tsk-other\tglobex\n0123abcd acme\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        for end in ("\n", "\r\n"):
            yield text.replace("\n", end).encode(encoding)


def http_job() -> Iterator[bytes]:
    for vector in json.loads((VECTORS / "valid-jobs.json").read_text()):
        if "value" in vector:
            yield parts("acme", "chat", json.dumps(vector["value"]))
    source = {"source": "a", "conversation": "globex:chat"}
    foreign = {"v": 1, "id": "j", "tenant": "globex", "reply_to": "globex:chat"}
    for tenant in ("acme", "globex:x", "t" * 40):
        yield parts(tenant, "c" * 128, json.dumps(foreign | {"op": "copy", "files": [source]}))
        yield parts(tenant, "c", json.dumps(foreign | {"op": "conversations", "all_tenants": True}))


def http_url() -> Iterator[bytes]:
    for rest in ("run", "jobs/j%2F1", "files/a/%2e%2e/caf%C3%A9%20%25.txt", "files/%00%ff%4"):
        yield f"/v1/conversations/chat-1/{rest}".encode()


def http_headers() -> Iterator[bytes]:
    yield b'form-data; filename="a\\"; name=b.txt"; NAME=file; x'
    yield 'caf\u00e9 "1"; 100%\r\nSet-Cookie: a'.encode()


def http_form() -> Iterator[bytes]:
    heads = [
        "name=kind",
        "name=skipped",
        'name=f; filename="a/%22b"',
        "name=g; filename*=UTF-8''%41",
    ]
    body = "".join(f"--b\r\nContent-Disposition: form-data; {h}\r\n\r\nx\r\n--\r\n" for h in heads)
    yield parts("multipart/form-data; boundary=b", body + "--b--\r\n")
    encoded = body.replace("kind", "kind\r\nContent-Transfer-Encoding: 8bit")
    yield parts('multipart/form-data; boundary="b"', f"before\r\n{encoded}--b--after")


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    seeds = globals()[target]
    for number, seed in enumerate(seeds()):
        Path(folder, f"seed-{number}").write_bytes(seed)
