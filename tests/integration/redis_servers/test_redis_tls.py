"""TLS to a real Redis, from the daemons, the command, the dashboard and the gateway."""

import os
import random
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from support import MB, Node, Scheduler, wait_until
from support.dashboard import Dashboard
from support.gateway import Gateway
from support.servers import LOOPBACK, AclRedis, Sentinel, free_port, login, status
from support.tls import TLS_BUILD, Authority, TlsRedis, openssl, with_tls


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("ca"))


@pytest.fixture(scope="module")
def files(ca):
    certificate, key = ca.issue("DNS:client.example")
    return {"redis.ca_file": ca.certificate, "redis.cert_file": certificate, "redis.key_file": key}


@pytest.fixture(scope="module")
def served(ca, files, tmp_path_factory):
    """A scheduler that found its Redis by a sentinel, and a node that was given the address."""
    folder = tmp_path_factory.mktemp("tls")
    with TlsRedis(folder, ca) as redis, Sentinel(folder, redis, options=redis.tls_options) as watch:
        sentinel_url = f"rediss+sentinel://{watch.host}/main"
        with (
            with_tls(Scheduler(folder, login(sentinel_url, "scheduler"), files)),
            with_tls(Node(folder, login(redis.tcp_url, "node"), files)),
        ):
            yield SimpleNamespace(redis=redis, url=redis.tcp_url, sentinel_url=sentinel_url)


def flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def command(name, url, settings, *words, env=None):
    line = [TLS_BUILD / "sandpool", name, "--redis", url, *flags(settings), *words]
    return subprocess.run(line, capture_output=True, text=True, env=env, timeout=60, check=False)


def status_of(url, settings, **options):
    done = command("status", login(url, "dashboard"), settings, **options)
    return done.stdout + done.stderr


def refusal(folder, url, settings):
    return with_tls(Scheduler(folder, login(url, "scheduler"), settings)).refusal()


def test_the_command_and_the_dashboard_reach_the_pool(served, files, launch, folder):
    run = command("run", login(served.url, "backend"), files, "--code", "print(6 * 7)")
    assert run.stdout == "42\n", run.stderr
    assert (
        "this user will do for: node" in command("doctor", login(served.url, "node"), files).stdout
    )
    dashboard = launch(with_tls(Dashboard(folder, login(served.url, "dashboard"), *flags(files))))
    assert dashboard.metrics()["workers"] == 1


def test_a_large_file_crosses_the_gateway_whole(served, files, launch, folder):
    gateway = launch(with_tls(Gateway(folder, login(served.url, "gateway"), *flags(files))))
    data, path = random.Random(1).randbytes(20 * MB), "/v1/conversations/large/files/a"
    assert gateway.request("PUT", path, data).status == 200
    assert gateway.request("GET", path).body == data
    assert "redis.down" not in gateway.logs()


@pytest.mark.parametrize(
    ("names", "host", "fits"),
    [
        ("DNS:localhost", "localhost", True),
        ("DNS:localhost", "LocalHost", True),
        ("DNS:other.example", "localhost", False),
        (f"IP:{LOOPBACK}", "localhost", False),
        ("IP:127.0.0.2,DNS:localhost", LOOPBACK, False),
        (f"DNS:{LOOPBACK}", LOOPBACK, False),
    ],
)
def test_the_certificate_must_name_the_host(ca, files, launch, folder, names, host, fits):
    url = launch(TlsRedis(folder, ca, identity=ca.issue(names))).tcp_url.replace(LOOPBACK, host)
    if fits:
        assert "queued" in status_of(url, files)
    else:
        assert f"its TLS certificate is for another host than {host}" in refusal(folder, url, files)


def test_a_master_must_have_the_name_that_its_sentinel_gives(served, files, launch, folder):
    watch = launch(Sentinel(folder, served.redis, None, "localhost", served.redis.tls_options))
    logs = refusal(folder, f"rediss+sentinel://{watch.host}/main", files)
    assert "for another host than localhost" in logs


def test_an_unknown_ca_is_refused_by_every_program(served, files, launch, folder):
    wary, cause = files | {"redis.ca_file": Authority(folder).certificate}, "is not trusted"
    assert cause in refusal(folder, served.url, wary)
    assert f"a sentinel failed: its TLS certificate {cause}" in refusal(
        folder, served.sentinel_url, wary
    )
    assert cause in with_tls(Node(folder, login(served.url, "node"), wary)).refusal()
    doctor = command("doctor", login(served.url, "node"), wary)
    assert doctor.returncode == 1
    assert cause in doctor.stdout
    assert "set redis.ca_file" in doctor.stdout
    gateway = launch(with_tls(Gateway(folder, login(served.url, "gateway"), *flags(wary))))
    assert gateway.request("GET", "/healthz").status == 503
    assert cause in gateway.logs()


def test_the_systems_cas_count_only_if_none_is_named(served, ca, files, folder):
    system = os.environ | {"SSL_CERT_FILE": str(ca.certificate)}
    unnamed, other = (
        {**files, "redis.ca_file": name} for name in ("", Authority(folder).certificate)
    )
    assert "queued" in status_of(served.url, unnamed, env=system)
    assert "not trusted" in status_of(served.url, unnamed)
    assert "not trusted" in status_of(served.url, other, env=system)


def test_an_expired_certificate_is_refused(ca, files, launch, folder):
    identity = ca.issue()
    ca.expire(*identity)
    url = launch(TlsRedis(folder, ca, identity=identity)).tcp_url
    assert "out of date: certificate has expired" in refusal(folder, url, files)


@pytest.mark.parametrize("protocol", ["TLSv1.2", "TLSv1.3"])
def test_a_missing_or_foreign_client_certificate_is_named(ca, files, launch, folder, protocol):
    url = launch(TlsRedis(folder, ca, "--tls-protocols", protocol)).tcp_url
    assert "queued" in status_of(url, files)
    for certificate, key in [("", ""), Authority(folder).issue()]:
        shown = files | {"redis.cert_file": certificate, "redis.key_file": key}
        assert "redis.cert_file" in refusal(folder, url, shown)


def test_a_file_that_cannot_serve_stops_the_start(served, ca, files, folder):
    locked = folder / "locked.key"
    openssl("pkey", "-in", files["redis.key_file"], "-aes128", "-passout", "pass:x", "-out", locked)
    for name, value, cause in [
        ("ca", folder / "absent", "absent as certificates in PEM: No such file"),
        ("ca", files["redis.key_file"], "cannot read redis.ca_file"),
        ("cert", files["redis.key_file"], "cannot read redis.cert_file"),
        ("key", locked, "as an unencrypted key"),
        ("key", ca.issue()[1], "is not the key of"),
        ("key", "", "go together"),
    ]:
        assert cause in refusal(folder, served.url, files | {f"redis.{name}_file": value})
    assert "the URL has no TLS" in refusal(folder, served.url.replace("rediss", "redis"), files)


def test_a_port_of_the_other_kind_or_of_nobody_is_named(served, files, launch, folder):
    clear = launch(AclRedis(folder)).tcp_url.replace("redis", "rediss")
    for url, settings in [(served.url.replace("rediss", "redis"), {}), (clear, files)]:
        assert (
            "a TLS port needs rediss://" in command("doctor", login(url, "node"), settings).stdout
        )
    assert "Connection refused" in status_of(f"rediss://{LOOPBACK}:{free_port()}", files)


def test_a_handshake_that_hangs_holds_up_nothing(ca, files, launch, folder):
    redis = launch(TlsRedis(folder, ca))
    redis.pause()
    scheduler = with_tls(Scheduler(folder, login(redis.tcp_url, "scheduler"), files))
    try:
        scheduler.start(wait=False)
        wait_until(lambda: "never answered" in scheduler.logs(), "its timer to end the wait")
        redis.resume()
        wait_until(lambda: "scheduler.leading" in scheduler.logs(), "a later handshake")
    finally:
        scheduler.stop()


def test_renewed_files_are_used_and_broken_ones_are_not(ca, files, launch, folder):
    own = {name: shutil.copy(path, folder) for name, path in files.items()}
    redis = launch(TlsRedis(folder, ca))
    scheduler = launch(with_tls(Scheduler(folder, login(redis.tcp_url, "scheduler"), own)))

    def reconnect():
        terms = scheduler.logs().count("redis.up")
        redis.client.redis.client_kill_filter(user="scheduler")
        wait_until(lambda: scheduler.logs().count("redis.up") >= terms + 2, "both connections")

    successor = Authority(folder)
    certificate, key = successor.issue()
    shutil.copy(certificate, own["redis.cert_file"])
    reconnect()
    assert "redis.tls_files_kept" in scheduler.logs()
    shutil.copy(key, own["redis.key_file"])
    redis.client.redis.config_set("tls-ca-cert-file", str(successor.certificate))
    reconnect()


def test_the_ordinary_build_has_tls_or_says_that_its_hiredis_has_none(served, files):
    has_tls = subprocess.run(["pkg-config", "--exists", "hiredis_ssl"], check=False).returncode == 0
    done = status(login(served.url, "dashboard"), *flags(files))
    assert ("queued" in done.stdout) if has_tls else ("its hiredis has none" in done.stderr)
