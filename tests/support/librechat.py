"""Requests to the gateway's LibreChat API, and tokens like those that LibreChat signs."""

import base64
import time

import jwt
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support.gateway import KEYS

PREFIX = "/librechat/v1"
BOUNDARY = "----0123456789"


def signer_line(private_key, tenant):
    """The line of a keys file that accepts this key's tokens."""
    der = private_key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return f"jwt:{base64.b64encode(der).decode()} {tenant}\n"


def trust(gateway, *lines):
    with gateway.keys_file.open("a") as keys:
        keys.writelines(lines)
    gateway.reload()


def claims(user, **changes):
    """A claim that is changed to None is left out."""
    now = int(time.time())
    usual = {"iss": "librechat", "aud": "codeapi", "sub": user, "tenant_id": "legacy"}
    usual |= {"role": "USER", "iat": now, "nbf": now, "exp": now + 300, "jti": "1"}
    return {name: value for name, value in (usual | changes).items() if value is not None}


def token(private_key, user, algorithm="EdDSA", **changes):
    return jwt.encode(claims(user, **changes), private_key, algorithm, {"kid": "lc-codeapi"})


def form(*parts):
    """Each part is (name, text) for a field, or (file name, bytes) for a file."""
    body = b""
    for name, content in parts:
        is_file = isinstance(content, bytes)
        label = f'name="file"; filename="{name}"' if is_file else f'name="{name}"'
        body += f"--{BOUNDARY}\r\nContent-Disposition: form-data; {label}\r\n\r\n".encode()
        body += (content if is_file else content.encode()) + b"\r\n"
    return body + f"--{BOUNDARY}--\r\n".encode()


def references(receipt):
    """The stored files of an upload's answer, as /exec takes them."""
    session = receipt["storage_session_id"]
    return [
        {"id": file["fileId"], "name": file["filename"], "storage_session_id": session}
        for file in receipt["files"]
        if "fileId" in file
    ]


def pair(file):
    return f"{file['storage_session_id']}/{file['id']}"


def object_route(file):
    return f"/sessions/{file['storage_session_id']}/objects/{file['id']}"


class Caller:
    """Someone with a key or a token, who speaks plain HTTP."""

    def __init__(self, gateway, bearer=KEYS["acme"]):
        self.gateway = gateway
        self.headers = {"Authorization": f"Bearer {bearer}"}

    def request(self, method, route, body=None, *, json=None, headers=None):
        headers = self.headers | (headers or {})
        path = PREFIX + route
        return self.gateway.request(method, path, body, json=json, tenant=None, headers=headers)

    def send_form(self, *parts, route="/upload/batch"):
        headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
        return self.request("POST", route, form(*parts), headers=headers)

    def upload(self, files, **fields):
        answer = self.send_form(*fields.items(), *files.items())
        assert (answer.status, answer.json["message"]) == (200, "success"), answer.body
        return references(answer.json)

    def run(self, code, files=(), lang="bash", **fields):
        body = {"lang": lang, "code": code, "files": list(files), **fields}
        answer = self.request("POST", "/exec", json=body)
        assert answer.status == 200, answer.body
        return answer.json

    def download(self, file):
        answer = self.request("GET", f"/download/{pair(file)}?kind=user&id=ann")
        assert answer.status == 200, answer.body
        return answer.body
