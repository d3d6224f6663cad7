"""A proxy on loopback that stops a client of Redis at a chosen command, and breaks connections."""

import contextlib
import math
import socket
import threading
from dataclasses import dataclass

from support.servers import LOOPBACK


def _word(command):
    return f"\r\n{command.lower()}\r\n".encode()


@dataclass(eq=False)
class _Link:
    near: socket.socket
    far: socket.socket
    is_silent: bool = False
    is_muted: bool = False
    is_cut: bool = False

    def cut(self):
        self.is_cut = True
        for each in (self.near, self.far):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


class FaultProxy:
    """Forwards new connections to `target`, a loopback port."""

    def __init__(self, target):
        self.target = target
        self.unknown = None  # A command that is garbled, so that Redis does not know it.
        self.muting = None  # After this command, a connection gets no more replies.
        self._listener = socket.create_server((LOOPBACK, 0))
        self.url = f"redis://{LOOPBACK}:{self._listener.getsockname()[1]}"
        self._held = ()
        self.carried = 0  # The bytes that have come from either side.
        self._allowance = math.inf
        self._change = threading.Condition()
        self._links, self._pumps, self._requests, self._replies = [], [], [], []
        self._accepting = threading.Thread(target=self._accept)

    def __enter__(self):
        self._accepting.start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._accepting.join()
        self.cut()
        for pump in self._pumps:
            pump.join()
        self._listener.close()
        for link in self._links:
            link.near.close()
            link.far.close()

    def hold(self, *commands):
        """Keep these commands back, and let all others go on."""
        with self._change:
            self._held = commands
            self._change.notify_all()

    def stall_after(self, allowance):
        """Keep everything back once that many bytes have been carried."""
        with self._change:
            self._allowance = allowance
            self._change.notify_all()

    @property
    def is_stalled(self):
        return self.carried > self._allowance

    def cut(self):
        """Close every connection, and lose what is kept back."""
        with self._change:
            for link in list(self._links):
                link.cut()
            self._change.notify_all()

    def silence(self):
        """The connections so far stay open but carry nothing."""
        for link in list(self._links):
            link.is_silent = True

    def requests(self, command):
        """Return how often the client has sent a command, whether it was kept back or not."""
        return sum(data.count(_word(command)) for data in self._requests)

    @property
    def sent(self):
        """The bytes from the client. What it reads varies with how often it looks for its job."""
        return sum(map(len, self._requests))

    def has_replied(self, text):
        return any(text.encode() in data for data in self._replies)

    def _accept(self):
        while True:
            try:
                near = self._listener.accept()[0]
            except OSError:
                return
            try:
                link = _Link(near, socket.create_connection((LOOPBACK, self.target)))
            except OSError:
                near.close()
                continue
            self._links.append(link)
            for ends in ((near, link.far, self._request), (link.far, near, self._reply)):
                ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._pumps.append(threading.Thread(target=self._pump, args=(link, *ends)))
                self._pumps[-1].start()

    def _pump(self, link, source, sink, inspect):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                with self._change:
                    self.carried += len(data)
                    self._change.wait_for(lambda: link.is_cut or not self.is_stalled)
                data = inspect(link, data)
                if not link.is_silent:
                    sink.sendall(data)
        if not link.is_silent:
            link.cut()

    def _request(self, link, data):
        lowered = data.lower()
        self._requests.append(lowered)
        with self._change:
            self._change.wait_for(
                lambda: link.is_cut or not any(_word(each) in lowered for each in self._held)
            )
        link.is_muted |= bool(self.muting) and _word(self.muting) in lowered
        if self.unknown and (at := lowered.find(_word(self.unknown))) >= 0:
            return data[: at + 2] + b"_" + data[at + 3 :]
        return data

    def _reply(self, link, data):
        self._replies.append(data)
        return b"" if link.is_muted else data
