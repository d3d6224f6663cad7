"""The real Open WebUI server, kept offline, and a model on loopback that follows a script."""

import http.client
import json
import signal
import socket
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.processes import ROOT, Daemon, wait_until

MODEL = "scripted"
LAST_WORDS = "That is all."
SWITCHED_OFF = [
    "VERSION_UPDATE_CHECK",
    "OTEL",
    "OLLAMA_API",
    "COMMUNITY_SHARING",
    "PIP_INSTALL_FRONTMATTER_REQUIREMENTS",
    "TITLE_GENERATION",
    "TAGS_GENERATION",
    "FOLLOW_UP_GENERATION",
]


def form(filename, data):
    """Return the body and the headers with which a browser uploads a file."""
    boundary = f"----{uuid.uuid4().hex}"
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{filename}"'
    body = f"{head}\r\n\r\n".encode() + data + f"\r\n--{boundary}--\r\n".encode()
    return body, {"Content-Type": f"multipart/form-data; boundary={boundary}"}


class ScriptedModel(ThreadingHTTPServer):
    """Makes the tool calls in `scripts[prompt]`, one after another.

    `requests[prompt]` is the last request for that prompt. The server is also Open WebUI's proxy,
    which forwards nothing, so `strays` lists whatever it tried to fetch from another host.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _ModelHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts, self.requests, self.strays = {}, {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_step(self, request):
        messages = request["messages"]
        start, prompt = max(
            (at, prompt)
            for at, message in enumerate(messages)
            for prompt in self.scripts
            if message["role"] == "user" and prompt in str(message["content"])
        )
        self.requests[prompt] = request
        done = sum(message["role"] == "tool" for message in messages[start:])
        if done == len(self.scripts[prompt]):
            return {"content": LAST_WORDS}, "stop"
        name, arguments = self.scripts[prompt][done]
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}
        return {"tool_calls": [call]}, "tool_calls"


class _ModelHandler(BaseHTTPRequestHandler):
    def parse_request(self):
        is_parsed = super().parse_request()
        if is_parsed and not self.path.startswith("/"):
            self.server.strays.append(self.path)
            self.send_error(403)
            return False
        return is_parsed

    def do_GET(self):
        self._answer("application/json", json.dumps({"data": [{"id": MODEL}]}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        delta, reason = self.server.next_step(request)
        choices = [{"delta": delta}, {"delta": {}, "finish_reason": reason}]
        chunks = [json.dumps({"choices": [{"index": 0} | choice]}) for choice in choices]
        self._answer("text/event-stream", "".join(f"data: {c}\n\n" for c in [*chunks, "[DONE]"]))

    def _answer(self, media_type, text):
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class OpenWebUI(Daemon):
    """`tests/open_webui/install` installs it."""

    def __init__(self, folder, model):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self.model = f"http://127.0.0.1:{self.port}", model
        settings = {f"ENABLE_{name}": "false" for name in SWITCHED_OFF} | {
            "PATH": "/usr/bin:/bin",
            "HOME": str(folder),
            "DATA_DIR": str(folder),
            "STATIC_DIR": str(folder / "static"),
            "USE_SLIM_DOCKER": "true",
            "OFFLINE_MODE": "true",
            "DO_NOT_TRACK": "true",
            "ANONYMIZED_TELEMETRY": "false",
            "BYPASS_EMBEDDING_AND_RETRIEVAL": "true",
            "RAG_EMBEDDING_ENGINE": "openai",
            "RAG_OPENAI_API_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": "none",
            "http_proxy": model.url,
            "https_proxy": model.url,
            "no_proxy": "127.0.0.1",
            "WEBUI_URL": self.url,
            "WEBUI_SECRET_KEY": uuid.uuid4().hex,
            "BYPASS_MODEL_ACCESS_CONTROL": "true",
        }
        (folder / "static").mkdir()
        program = ROOT / "build/open-webui/bin/open-webui"
        super().__init__([program, "serve", "--host", "127.0.0.1", "--port", self.port], folder)
        self._env = settings  # Nothing of the caller's, which may name real services.

    def start(self):
        super().start(wait=False)
        wait_until(self._is_listening, "Open WebUI to listen", 280)
        return self

    def stop(self):
        """Its server passes the signal on to itself once it has shut down."""
        assert self._terminate() in (0, -signal.SIGTERM), self.logs()

    def _is_listening(self):
        assert self.process.poll() is None, self.logs()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def request(self, method, path, body=None, *, token=None, headers=None):
        """Return the status and the body, which is decoded if it is JSON."""
        headers = dict(headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body), "application/json"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=200)
        try:
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            is_json = answer.getheader("Content-Type", "").startswith("application/json")
            return answer.status, json.load(answer) if is_json else answer.read()
        finally:
            connection.close()

    def post(self, path, body, token=None):
        status, answer = self.request("POST", path, body, token=token)
        assert status == 200, answer
        return answer

    def new_user(self, admin=None):
        """Return the token. The first user, who needs no `admin` to add them, is the admin."""
        name = f"user-{uuid.uuid4().hex[:6]}"
        user = {"name": name, "email": f"{name}@example.com", "password": uuid.uuid4().hex}
        route = "add" if admin else "signup"
        return self.post(f"/api/v1/auths/{route}", user | {"role": "user"}, admin)["token"]
