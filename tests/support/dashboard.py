"""`sandpool dashboard` on a loopback port, and plain HTTP requests to it."""

import http.client
import json

from support.processes import BUILD, Daemon
from support.servers import LOOPBACK


class Dashboard(Daemon):
    """`options` are further command-line words."""

    def __init__(self, folder, url, *options, listen=f"{LOOPBACK}:0", env=None):
        command = [BUILD / "sandpool", "dashboard", "--redis", url, "--listen", listen, *options]
        super().__init__(command, folder, env)

    @property
    def address(self):
        """HOST:PORT, from the line that says it is ready."""
        return self._stdout.read_text().split("/")[2]

    def request(self, path, method="GET", **headers):
        """Return the response, with its body as `text`."""
        connection = http.client.HTTPConnection(self.address, timeout=30)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def snapshot(self):
        return json.loads(self.request("/api/status").text)

    def metrics(self):
        """Return {series: value}, without the `sandpool_` that starts each name."""
        lines = self.request("/metrics").text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name.removeprefix("sandpool_"): float(value) for name, value in samples}
