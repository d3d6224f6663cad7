"""Headless Chromium with one tab, driven through its DevTools pipe."""

import base64
import json
import os
import signal
import subprocess

from support.processes import ROOT, wait_until

# Chromium reads commands on descriptor 3 and answers on 4.
LAUNCH = 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2'
OPTIONS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # Chromium's own refuses root, which the tests run as
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
]


class Browser:
    """A context manager. `complaints` gathers the errors and warnings of the console."""

    def __init__(self, folder):
        self.complaints = []
        self._folder = folder
        self._session = {}
        self._unread = b""
        self._calls = 0

    def __enter__(self):
        subprocess.run([ROOT / "ops/setup", "--packages", "chromium"], check=True)
        home = {"HOME": str(self._folder), "TMPDIR": str(self._folder)}
        with (self._folder / "chromium.log").open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", LAUNCH, "sh", *OPTIONS, f"--user-data-dir={self._folder}/profile"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={"PATH": os.environ["PATH"]} | home,
                start_new_session=True,
            )
        try:
            tab = self.call("Target.createTarget", url="about:blank")
            self._session = self.call("Target.attachToTarget", flatten=True, **tab)
            self.call("Runtime.enable")
            self.call("Log.enable")
            self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != self._calls:
            event, details = message.get("method"), message.get("params", {})
            level = details.get("entry", {}).get("level") or details.get("type")
            logged = event in {"Log.entryAdded", "Runtime.consoleAPICalled"}
            if event == "Runtime.exceptionThrown" or (logged and level in {"error", "warning"}):
                self.complaints.append(details)
        assert "error" not in message, message
        return message["result"]

    def open(self, url):
        answer = self.call("Page.navigate", url=url)
        assert "errorText" not in answer, answer

    def emulate(self, width, height=900, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector):
        """Return what is visible in the matching elements, with single spaces between words."""
        visible = f"[...document.querySelectorAll({selector!r})].filter(e => e.checkVisibility())"
        texts = self.evaluate(f"{visible}.map(e => e.innerText ?? e.textContent)")
        return " ".join(" ".join(texts).split())

    def wait_for(self, selector, text):
        try:
            wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}", 60)
        except AssertionError as error:
            error.add_note(f"The page says: {self.text('body')}\n{self.complaints}")
            raise

    def box(self, selector):
        return self.evaluate(
            f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()"
        )

    def point_at(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def tap(self, x, y):
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def press(self, key):
        codes = {"Tab": 9, "Escape": 27, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowRight": 39}
        for kind in "rawKeyDown", "keyUp":
            self.call(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=codes[key]
            )

    def fill(self, selector, text):
        """Type over what a field holds."""
        self.evaluate(f"(e => (e.focus(), e.select()))(document.querySelector({selector!r}))")
        self.call("Input.insertText", text=text)

    def screenshot(self):
        """Return the window as a PNG."""
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def _receive(self):
        while b"\0" not in self._unread:
            data = self._process.stdout.read1()
            assert data, f"Chromium has ended:\n{(self._folder / 'chromium.log').read_text()}"
            self._unread += data
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)
