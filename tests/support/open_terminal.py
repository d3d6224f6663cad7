"""Calls a gateway as Open WebUI's server does, for one user."""

import uuid
from urllib.parse import urlencode

from support.open_webui import form


class Terminal:
    def __init__(self, gateway, user=None, chat=None, tenant="acme", base="/open-webui"):
        self.gateway, self.tenant, self.base = gateway, tenant, base
        self.user = str(uuid.uuid4()) if user is None else user
        self.headers = {"X-User-Id": self.user} if self.user else {}
        if chat:
            self.headers |= {"X-Session-Id": chat, "X-Terminal-Context-Id": f"chat:{chat}"}

    def request(self, method, route, body=None, *, json=None, headers=None, **query):
        path = f"{self.base}{route}?{urlencode(query)}"
        headers = self.headers | {"Content-Type": "application/json"} | (headers or {})
        return self.gateway.request(
            method, path, body, json=json, tenant=self.tenant, headers=headers
        )

    def get(self, route, **query):
        return self.request("GET", route, **query)

    def post(self, route, **fields):
        return self.request("POST", route, json=fields)

    def upload(self, filename, data, directory="/sandbox"):
        body, headers = form(filename, data)
        return self.request("POST", "/files/upload", body, headers=headers, directory=directory)

    def store(self, files):
        for path, data in files.items():
            ok(self.upload(path, data))

    def run(self, command):
        told = ok(self.post("/execute", command=command))
        assert told["status"] == "ok", told
        return told

    def names(self, directory="/sandbox"):
        return [row["name"] for row in ok(self.get("/files/list", directory=directory))["entries"]]


def ok(answer):
    assert answer.status == 200, answer.body
    return answer.json


def refusal(answer, status):
    assert (answer.status, list(answer.json)) == (status, ["detail"]), answer.body
    return answer.json["detail"]
