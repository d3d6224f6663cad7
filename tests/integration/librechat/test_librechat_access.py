"""Who gets into the LibreChat API, and whose files they reach."""

import base64
import hashlib
import hmac
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from support import ROOT, unique
from support.gateway import KEYS, Gateway
from support.librechat import (
    PREFIX,
    Caller,
    claims,
    object_route,
    pair,
    signer_line,
    token,
    trust,
)

ACME, GLOBEX, STRANGER = (Ed25519PrivateKey.generate() for _ in range(3))
SECRET = b"the figures"
ROUTES = [
    ("POST", "/exec"),
    ("POST", "/exec/programmatic"),
    ("POST", "/exec/programmatic/cancel"),
    ("POST", "/upload"),
    ("POST", "/upload/batch"),
    ("GET", "/download/{session}/{file}"),
    ("GET", "/sessions/{session}/objects/{file}"),
    ("DELETE", "/sessions/{session}/objects/{file}"),
    ("GET", "/files/{session}"),
    ("DELETE", "/files/{session}/{file}"),
]


@pytest.fixture(scope="module", autouse=True)
def signers(gateway):
    trust(gateway, signer_line(ACME, "acme"), signer_line(GLOBEX, "globex"))


def knock(gateway, headers, prefix=PREFIX):
    """Return None if the caller is let in, and otherwise why not."""
    answer = gateway.request("GET", f"{prefix}/files/none", tenant=None, headers=headers)
    assert answer.status in (401, 404)
    return answer.json["message"] if answer.status == 401 else None


def bearer(text):
    return {"Authorization": f"Bearer {text}"}


def basic(text):
    return {"Authorization": f"Basic {base64.b64encode(text.encode()).decode()}"}


def url_safe(data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def try_route(caller, method, route, file, hint):
    """Aim a route at someone else's file, and check that it gives nothing away."""
    session = file["storage_session_id"]
    if route.startswith("/exec"):
        files = [file | {"kind": "agent", "resource_id": "ann"}, file | {"name": "renamed"}]
        body = {"lang": "bash", "code": "ls; rm -f *", "files": files, "session_id": session}
        answer = caller.request(method, route, json=body | {"runtime_session_hint": hint})
        if route == "/exec":
            assert (answer.status, answer.json["stdout"]) == (200, "")
        else:
            assert (answer.status, answer.json["code"]) == (400, "unsupported_capability")
    elif route.startswith("/upload"):
        fields = [("id", "ann"), ("session_id", session), ("storage_session_id", session)]
        answer = caller.send_form(*fields, (file["name"], b"other"), route=route)
        assert answer.json["storage_session_id"] != session
    else:
        for kind in ("user", "agent"):
            path = route.format(session=session, file=file["id"]) + f"?kind={kind}&id=ann"
            answer = caller.request(method, path, headers={"User-Id": "ann"})
            assert (answer.status, answer.json["code"]) == (404, "not_found")


def test_the_list_of_routes_here_is_whole():
    source = (ROOT / "ops/command/gateway/librechat/librechat.c").read_text()
    rows = [line.split('"') for line in source.splitlines() if line.startswith('    {"')]
    assert [(row[1], row[3]) for row in rows] == ROUTES


@pytest.mark.parametrize(("method", "route"), ROUTES)
def test_every_route_needs_a_key(gateway, method, route):
    path = PREFIX + route.format(session="a", file="b")
    answer = gateway.request(method, path, tenant=None)
    assert (answer.status, answer.json["code"]) == (401, "unauthorized")


@pytest.mark.parametrize(
    ("owner", "other", "kind"),
    [
        pytest.param(lambda: KEYS["acme"], lambda: KEYS["globex"], "user", id="tenant"),
        pytest.param(lambda: KEYS["acme"], lambda: KEYS["globex"], "agent", id="tenant, shared"),
        pytest.param(lambda: token(ACME, "ann"), lambda: token(ACME, "bob"), "user", id="user"),
        pytest.param(lambda: token(ACME, "ann"), lambda: KEYS["acme"], "user", id="no user"),
        pytest.param(
            lambda: token(ACME, "ann"), lambda: token(GLOBEX, "ann"), "agent", id="signer"
        ),
        pytest.param(
            lambda: token(ACME, "ann"),
            lambda: token(ACME, "ann", tenant_id="elsewhere"),
            "agent",
            id="tenant_id",
        ),
    ],
)
def test_no_route_reaches_the_files_of_another(gateway, owner, other, kind):
    owner, other, hint = Caller(gateway, owner()), Caller(gateway, other()), unique("hint")
    (uploaded,) = owner.upload({"a.txt": SECRET}, kind=kind, id="ann")
    (written,) = owner.run("cp a.txt b.txt", [uploaded], runtime_session_hint=hint)["files"]
    for method, route in ROUTES:
        for file in (uploaded, written):
            try_route(other, method, route, file, hint)
    assert (owner.download(uploaded), owner.download(written)) == (SECRET, SECRET)
    assert owner.run("ls", runtime_session_hint=hint)["stdout"] == "a.txt\nb.txt\n"


@pytest.mark.parametrize("fields", [{"kind": "agent"}, {"kind": "skill"}, {"entity_id": "agent"}])
def test_the_files_of_agents_and_skills_are_shared_but_not_what_is_made_of_them(gateway, fields):
    ann, bob = Caller(gateway, token(ACME, "ann")), Caller(gateway, token(ACME, "bob"))
    (shared,) = ann.upload({"a.txt": b"a"}, **fields)
    (changed,) = bob.run("printf b >> a.txt", [shared])["files"]
    assert (bob.download(shared), bob.download(changed)) == (b"a", b"ab")
    assert ann.request("GET", object_route(changed)).status == 404


def test_a_session_cannot_be_made_a_shared_one_by_its_id(gateway):
    ann, bob = Caller(gateway, token(ACME, "ann")), Caller(gateway, token(ACME, "bob"))
    (own,), (shared,) = ann.upload({"a": SECRET}), ann.upload({"a": b""}, kind="agent")
    disguised = pair(shared)[0] + own["storage_session_id"][1:]
    assert bob.request("GET", f"/files/{disguised}").status == 404


def test_the_same_upload_gets_new_ids_each_time(gateway):
    files = [Caller(gateway).upload({"a": b"a"})[0] for _ in range(8)]
    assert len({file["id"] for file in files}) == 8
    for place in range(1, 21):
        assert len({file["storage_session_id"][place] for file in files}) > 1


def test_a_key_is_taken_in_each_form_and_only_whole(gateway):
    key = KEYS["acme"]
    for form in (bearer, basic, lambda key: basic(f"{key}:"), lambda key: {"X-API-Key": key}):
        assert knock(gateway, form(key)) is None
        assert knock(gateway, form(key[:-1]))
        assert knock(gateway, form(key + "0"))
    assert knock(gateway, basic(f"{key}\0"))
    assert knock(gateway, {"Authorization": "Basic ?"})


def test_every_credential_of_a_request_must_be_good(gateway):
    prefix = f"/librechat/k/{KEYS['acme']}/v1"
    assert knock(gateway, bearer(token(ACME, "ann")), prefix) is None
    assert knock(gateway, bearer(token(STRANGER, "ann")), prefix)
    assert knock(gateway, bearer(token(ACME, "ann")), "/librechat/k/wrong/v1")
    assert "two tenants" in knock(gateway, bearer(token(GLOBEX, "ann")), prefix)
    assert "two tenants" in knock(gateway, bearer(KEYS["globex"]), prefix)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"aud": ["other", "codeapi"], "nbf": None, "tenant_id": None}, None),
        ({"sub": "Zoë Smith <zoe@example.com>"}, None),
        ({"aud": "other"}, "audience"),
        ({"aud": ["other"]}, "audience"),
        ({"aud": "codeapi\0"}, "audience"),
        ({"aud": None}, "audience"),
        ({"iss": "other"}, "issuer"),
        ({"iss": None}, "issuer"),
        ({"exp": None}, "needs an exp"),
        ({"exp": "never"}, "needs an exp"),
        ({"nbf": "now"}, "must be numbers"),
        ({"sub": None}, "no user"),
        ({"sub": ""}, "no user"),
        ({"sub": "ann\0bob"}, "no user"),
        ({"tenant_id": 7}, "tenant_id"),
    ],
)
def test_a_token_is_held_to_its_claims(gateway, changes, cause):
    refusal = knock(gateway, bearer(token(ACME, "ann", **changes)))
    assert cause in refusal if cause else refusal is None


@pytest.mark.parametrize(
    ("claim", "from_now_s", "cause"),
    [("exp", -31, "expired"), ("exp", 3600, "lasts longer"), ("nbf", 3600, "not valid yet")],
)
def test_a_token_is_held_to_its_times(gateway, claim, from_now_s, cause):
    assert cause in knock(gateway, bearer(token(ACME, "ann", **{claim: time.time() + from_now_s})))


def test_only_the_signature_that_the_key_calls_for_is_believed(gateway):
    header, body, signature = token(ACME, "ann").split(".")
    public_key = signer_line(ACME, "acme").split()[0]
    der = base64.b64decode(public_key.removeprefix("jwt:"))

    def signed(fields, sign):
        text = f"{url_safe(fields)}.{body}"
        return f"{text}.{url_safe(sign(text.encode()))}"

    assert knock(gateway, bearer(signed({"alg": "EdDSA"}, ACME.sign))) is None
    brought = jwt.algorithms.OKPAlgorithm.to_jwk(STRANGER.public_key(), as_dict=True)
    for forged in [
        f"{header}.{url_safe(claims('bob'))}.{signature}",
        f"{header}.{body}.",
        f"{header}.{body}",
        f"{header}.{body}.{signature}.",
        signed({"alg": "none"}, lambda text: b""),
        signed({"alg": "HS256"}, lambda text: hmac.digest(der, text, hashlib.sha256)),
        signed({"alg": "RS256"}, ACME.sign),
        signed({"alg": "EdDSA", "crit": ["b64"]}, ACME.sign),
        signed({"alg": "EdDSA", "jwk": brought}, STRANGER.sign),
        public_key,
        public_key.removeprefix("jwt:"),
    ]:
        assert knock(gateway, bearer(forged)), forged


def test_neither_a_token_nor_a_public_key_opens_the_gateways_own_api(gateway):
    for text in (token(ACME, "ann"), signer_line(ACME, "acme").split()[0]):
        assert gateway.call("c", "list", tenant=None, headers=bearer(text)).status == 401


def test_an_rsa_key_is_added_and_withdrawn_without_a_restart(launch, folder, pool):
    own = launch(Gateway(folder, pool.url))
    key, before = rsa.generate_private_key(65537, 2048), own.keys_file.read_text()
    trust(own, signer_line(key, "acme"))
    assert knock(own, bearer(token(key, "ann", "RS256"))) is None
    assert knock(own, bearer(token(key, "ann", "RS512")))
    assert knock(own, bearer(token(key, "ann", "PS256")))
    trust(own, "jwt:AAAA acme\n")
    assert knock(own, bearer(token(key, "ann", "RS256"))) is None
    own.keys_file.write_text(before)
    own.reload()
    assert knock(own, bearer(token(key, "ann", "RS256")))


def test_a_public_key_that_will_not_do_is_refused_at_the_start(folder, pool):
    private = ACME.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    for line, cause in [
        (f"jwt:{base64.b64encode(private).decode()} acme", "this is not a public key"),
        (signer_line(rsa.generate_private_key(65537, 1024), "acme"), "RSA of at least 2048 bits"),
        (signer_line(ec.generate_private_key(ec.SECP256R1()), "acme"), "must be Ed25519"),
    ]:
        own = Gateway(folder, pool.url)
        own.keys_file.write_text(f"# LibreChat\n{line}")
        refusal = own.refusal()
        assert "line 2: " in refusal
        assert cause in refusal
        assert line.split()[0][4:] not in refusal
