"""A back end as the wire reference describes one: redis-py and msgpack, and nothing of ours."""

import secrets
import textwrap
import time

import msgpack
import redis

PATIENCE_S = 60


def unique(kind):
    """Return a name that no other test, or test run, uses."""
    return f"{kind}-{secrets.token_hex(6)}"


def outcome(result):
    """Return a result's (status, error code); the code is None when there is no error."""
    return result["status"], (result.get("error") or {}).get("code")


def changes(result):
    """Return a result's manifest as {path: change}."""
    return {entry["path"]: entry["change"] for entry in result["files"]}


class Ticket:
    """One sending of a job. It reads only events published after that sending."""

    def __init__(self, client, stream, job_id):
        self.id = job_id
        self.seen = []
        self.result_entry = None
        self._redis = client.redis
        self._key = client.reply_key(stream)
        newest = self._redis.xrevrange(self._key, count=1)
        self._cursor = newest[0][0] if newest else b"0"

    def wait_for(self, event_type, timeout=PATIENCE_S):
        """Return the job's first event of a type, waiting for it if need be."""
        self.wait_until(lambda: self.of_type(event_type), timeout)
        return self.of_type(event_type)[0]

    def wait_until(self, condition, timeout=PATIENCE_S):
        """Read events until condition() holds. Fail if the job ends or time runs out first."""
        deadline = time.monotonic() + timeout
        while not condition():
            assert not self.of_type("result"), f"job {self.id} has ended: {self.seen}"
            left = deadline - time.monotonic()
            assert left > 0, f"job {self.id} is silent after {timeout} s; so far: {self.seen}"
            self._read(block=max(1, int(min(left, 1) * 1000)))

    def result(self, timeout=PATIENCE_S):
        return self.wait_for("result", timeout)

    def events(self, timeout=PATIENCE_S):
        """Wait for the result, and return all of the job's events in order."""
        self.result(timeout)
        return self.seen

    def poll(self):
        """Return the types of the events published so far, without waiting."""
        self._read(block=None)
        return [event["type"] for event in self.seen]

    def of_type(self, event_type):
        return [event for event in self.seen if event["type"] == event_type]

    def output(self, channel="stdout"):
        """Return the live output read so far on one channel."""
        return "".join(e["text"] for e in self.of_type("output") if e["channel"] == channel)

    def _read(self, block):
        for _, entries in self._redis.xread({self._key: self._cursor}, block=block):
            for self._cursor, fields in entries:
                if fields[b"id"].decode() == self.id:
                    self._record(msgpack.unpackb(fields[b"event"]))

    def _record(self, event):
        self.seen.append(event)
        if event["type"] == "result":
            self.result_entry = tuple(map(int, self._cursor.split(b"-")))


class Client:
    """A connection to a pool's Redis."""

    def __init__(self, url, prefix="sandpool"):
        self.redis = redis.Redis.from_url(url, protocol=2, socket_timeout=PATIENCE_S)
        self.prefix = prefix

    def close(self):
        self.redis.close()

    def reply_key(self, stream):
        return f"{self.prefix}:reply:{stream}"

    def add(self, payload):
        """Put any bytes in the jobs stream, and return the entry's id."""
        return self.redis.xadd(f"{self.prefix}:jobs", {"job": payload}).decode()

    def send_bytes(self, payload, stream, job_id):
        """Add an encoded job whose events are expected in `stream` under `job_id`."""
        ticket = Ticket(self, stream, job_id)
        self.add(payload)
        return ticket

    def send(self, job):
        stream = job.get("reply_to") or job["conversation"]
        return self.send_bytes(msgpack.packb(job), stream, job["id"])

    def events(self, job):
        return self.send(job).events()

    def result(self, job):
        return self.send(job).result()

    def replies(self, stream):
        """Return every event that a reply stream holds now."""
        entries = self.redis.xrange(self.reply_key(stream))
        return [msgpack.unpackb(fields[b"event"]) for _, fields in entries]

    def dead_letters(self):
        """Return the dead letters as {id of the job's entry: fields}."""
        letters = [
            {key.decode(): value.decode() for key, value in fields.items()}
            for _, fields in self.redis.xrange(f"{self.prefix}:dead")
        ]
        return {letter["entry"]: letter for letter in letters}

    def conversation(self, name=None, **defaults):
        return Conversation(self, name or unique("chat"), defaults)


class Conversation:
    """Jobs for one conversation. `defaults` are fields that each of its jobs carries.

    `send` and `start` return a Ticket. `call`, `run` and `shell` return the result, whatever its
    status. `output`, `upload`, `download` and `list` insist on status `ok`.
    """

    def __init__(self, client, name, defaults):
        self.client = client
        self.name = name
        self.defaults = defaults

    def job(self, op, /, **fields):
        envelope = {"v": 1, "id": unique("job"), "conversation": self.name, "op": op}
        return envelope | self.defaults | fields

    def send(self, op, /, **fields):
        return self.client.send(self.job(op, **fields))

    def call(self, op, /, **fields):
        return self.send(op, **fields).result()

    def start(self, code, language="python", **fields):
        """Send a run. The code is dedented, so that tests can indent it."""
        return self.send("run", language=language, code=textwrap.dedent(code), **fields)

    def run(self, code, language="python", **fields):
        return self.start(code, language, **fields).result()

    def shell(self, code, **fields):
        return self.run(code, "shell", **fields)

    def output(self, code, language="python", **fields):
        """Run a program and return its stdout."""
        return _succeeded(self.run(code, language, **fields))["stdout"]

    def upload(self, files, **fields):
        """Upload {path: bytes or text} and return the result."""
        return _succeeded(self.try_upload(files, **fields))

    def try_upload(self, files, **fields):
        entries = [
            {"path": path, "data": data.encode() if isinstance(data, str) else data}
            for path, data in files.items()
        ]
        return self.call("upload", files=entries, **fields)

    def download(self, path, **fields):
        """Return a file's bytes."""
        return _succeeded(self.call("download", path=path, **fields))["data"]

    def list(self):
        """Return the workspace as {path: file entry}."""
        return {entry["path"]: entry for entry in _succeeded(self.call("list"))["files"]}


def _succeeded(result):
    assert result["status"] == "ok", f"{result.get('error')}\n{result.get('stderr', '')}"
    return result
