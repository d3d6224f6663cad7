"""Stand-ins on loopback for servers that tests cannot install: hosted Redis, others, and DNS."""

import contextlib
import secrets
import socket
import socketserver
import struct
import threading

from support.client import unique
from support.servers import LOOPBACK


class _Served:
    """Runs `self._server` in a thread for the length of a `with`."""

    def __enter__(self):
        self._server.daemon_threads = True
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Stranger(_Served):
    """A TCP server that sends `answer` to whoever speaks, and hangs up if that is empty."""

    def __init__(self, answer):
        def handle(connection, *_):
            with contextlib.suppress(OSError):
                while connection.recv(1 << 16) and answer:
                    connection.sendall(answer)

        self._server = socketserver.ThreadingTCPServer((LOOPBACK, 0), handle)
        self.url = f"redis://{LOOPBACK}:{self._server.server_address[1]}"


def refusing(error):
    """Return a command to which Redis answers with this error."""
    return [b"EVAL", b"return redis.error_reply(ARGV[1])", b"0", error.encode()]


def answering(*words):
    """Return a command to which Redis answers with this list."""
    return [b"EVAL", b"return ARGV", b"0", *(word.encode() for word in words)]


class Rewriter(_Served):
    """A proxy to a Redis. `rules` maps a command's name to a function from its words to others."""

    def __init__(self, server, rules):
        self._path = server.url.removeprefix("unix://")
        self._rules = rules
        self._server = socketserver.ThreadingTCPServer((LOOPBACK, 0), self._handle)
        self.url = f"redis://{LOOPBACK}:{self._server.server_address[1]}"

    def _handle(self, near, *_):
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with socket.socket(socket.AF_UNIX) as far, contextlib.suppress(OSError, ValueError):
            far.connect(self._path)
            threading.Thread(target=self._answer, args=[far, near], daemon=True).start()
            with near.makefile("rb") as source:
                while head := source.readline():
                    count = int(head[1:])
                    words = [source.read(int(source.readline()[1:]) + 2)[:-2] for _ in range(count)]
                    words = self._rules.get(words[0].decode(), list)(words)
                    parts = [b"$%d\r\n%b\r\n" % (len(word), word) for word in words]
                    far.sendall(b"*%d\r\n%b" % (len(parts), b"".join(parts)))
            far.shutdown(socket.SHUT_RDWR)

    @staticmethod
    def _answer(far, near):
        with contextlib.suppress(OSError):
            while data := far.recv(1 << 16):
                near.sendall(data)


class NameServer(_Served):
    """Serves `names`, which maps each to its IPv4 addresses, to the programs that it confines."""

    def __init__(self, folder, names):
        self.names = names
        self.withheld = 0
        self._answering = threading.Event()
        self._answering.set()
        address = "127.53." + ".".join(str(1 + secrets.randbelow(254)) for _ in range(2))
        self._server = socketserver.ThreadingUDPServer((address, 53), self._handle)
        self._folder = folder / unique("etc")
        self._folder.mkdir()
        options = "search .\noptions timeout:30 attempts:5\n"
        (self._folder / "resolv.conf").write_text(f"nameserver {address}\n{options}")
        (self._folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: dns\n")

    def __exit__(self, *_):
        self.release()
        super().__exit__()

    def confine(self, daemon):
        """Make a daemon, which is not yet started, ask only this server. Return the daemon."""
        script = 'for f in "$0"/*; do mount --bind "$f" "/etc/${f##*/}" || exit; done; exec "$@"'
        before = ["unshare", "--mount", "--propagation=private", "sh", "-c", script]
        daemon.command[:0] = [*before, str(self._folder)]
        return daemon

    def withhold(self):
        """Answer nothing until release(). `withheld` counts the questions that have waited."""
        self._answering.clear()

    def release(self):
        self._answering.set()

    def _handle(self, request, client, _):
        packet, server = request
        self.withheld += not self._answering.is_set()
        self._answering.wait()
        labels, at = [], 12
        while size := packet[at]:
            labels.append(packet[at + 1 : at + 1 + size].decode())
            at += 1 + size
        known = self.names.get(".".join(labels))
        addresses = known if known and packet[at + 1 : at + 3] == b"\0\1" else []
        head = struct.pack("!5H", 0x8180 if known else 0x8183, 1, len(addresses), 0, 0)
        record = struct.pack("!3HIH", 0xC00C, 1, 1, 0, 4)
        records = b"".join(record + socket.inet_aton(each) for each in addresses)
        with contextlib.suppress(OSError):
            server.sendto(packet[:2] + head + packet[12 : at + 5] + records, client)
