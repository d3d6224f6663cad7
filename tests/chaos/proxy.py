"""A network between one program and Redis that can be made to fail."""

import contextlib
import socket
import threading


def _shut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Proxy:
    """Relays a loopback port to a Unix socket."""

    def __init__(self, path):
        self._path = str(path)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._drops_replies = False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def cut(self):
        _shut(*self._sockets.copy())

    @contextlib.contextmanager
    def stalled(self):
        """Hold all bytes and deliver them afterwards, even if their sender has given up by then."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    @contextlib.contextmanager
    def deaf(self):
        """Deliver commands but no replies, then cut: the sender cannot know what was done."""
        self._drops_replies = True
        try:
            yield
        finally:
            self.cut()
            self._drops_replies = False

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near):
        with near, socket.socket(socket.AF_UNIX) as far, contextlib.suppress(OSError):
            near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            far.connect(self._path)
            self._sockets |= {near, far}
            replies = threading.Thread(target=self._relay, args=(far, near, True), daemon=True)
            replies.start()
            self._relay(near, far, False)
            replies.join()
            self._sockets -= {near, far}

    def _relay(self, source, sink, carries_replies):
        # A connection that has lost a reply stays deaf, or later replies would answer the wrong
        # commands, which TCP never does.
        dropping = False
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self._flowing.wait()
                dropping |= carries_replies and self._drops_replies
                if not dropping:
                    sink.sendall(data)
        self._flowing.wait()
        _shut(source, sink)
