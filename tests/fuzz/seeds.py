"""Writes a target's first inputs to a folder: seeds.py TARGET FOLDER."""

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


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    seeds = globals()[target]
    for number, seed in enumerate(seeds()):
        Path(folder, f"seed-{number}").write_bytes(seed)
