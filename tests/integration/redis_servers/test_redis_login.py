"""Where credentials come from, and what the daemons do when Redis refuses them or is unfit."""

import urllib.parse

import pytest

from support import Client, Node, Redis, Scheduler, wait_until
from support.servers import QUICK, AclRedis, login, password

SECRET = "hush:@/ %41"


def with_password(url, secret):
    return url.replace("://", f"://:{urllib.parse.quote(secret, safe='')}@")


@pytest.mark.parametrize("user", ["", "pool"])
@pytest.mark.parametrize("source", ["url", "file", "environment"])
def test_the_password_is_found_and_never_logged(launch, folder, monkeypatch, source, user):
    server = launch(Redis(folder))
    server.client.redis.execute_command(
        "ACL", "SETUSER", user or "default", "on", "resetpass", f">{SECRET}", "~*", "+@all"
    )
    if user:
        server.client.redis.execute_command("ACL", "SETUSER", "default", "off")
    settings = {}
    monkeypatch.setenv("SANDPOOL_REDIS_PASSWORD", SECRET if source == "environment" else "wrong")
    if source == "file":
        settings["redis.password_file"] = folder / "password"
        (folder / "password").write_text(SECRET + "\r\n")
    url = with_password(server.url, SECRET if source == "url" else "").replace("//:", f"//{user}:")
    scheduler = launch(Scheduler(folder, url, settings))
    server.client.redis.client_kill_filter(_type="normal", skipme=True)
    wait_until(lambda: "redis.up" in scheduler.logs(), "the scheduler to log in again")
    assert "hush" not in scheduler.logs()


@pytest.mark.parametrize("daemon", [Scheduler, Node])
def test_a_refusal_at_the_start_is_fatal(launch, folder, daemon):
    server = launch(AclRedis(folder))
    for url, cause in {
        server.url: "NOAUTH",
        server.url.replace("://", "://node:hush-wrong@"): "WRONGPASS",
        login(server.url, "backend"): "NOPERM",
        login(server.tcp_url, "node") + "/99": "DB index",
    }.items():
        logs = daemon(folder, url).refusal()
        assert "Redis refused access" in logs
        assert cause in logs
        assert "hush" not in logs


def test_a_prefix_that_the_user_may_not_touch_is_fatal(launch, folder):
    url = login(launch(AclRedis(folder)).url, "scheduler")
    assert "Redis refused access" in Scheduler(folder, url, {"prefix": "other"}).refusal()


@pytest.mark.parametrize("options", [(), ("--rename-command", "AUTH", "")])
def test_a_password_that_redis_does_not_want_is_fatal_and_not_echoed(launch, folder, options):
    url = with_password(launch(Redis(folder, *options)).url, SECRET)
    logs = Scheduler(folder, url).refusal()
    assert "AUTH" in logs
    assert "hush" not in logs


def test_daemons_wait_for_an_absent_redis_and_outlast_a_later_refusal(launch, folder, request):
    server = AclRedis(folder)
    daemons = {
        "scheduler": Scheduler(folder, login(server.url, "scheduler"), QUICK),
        "node": Node(folder, login(server.url, "node"), QUICK),
    }

    def all_log(text):
        wait_until(lambda: all(text in each.logs() for each in daemons.values()), text, 60)

    for daemon in daemons.values():
        daemon.start(wait=False)
        request.addfinalizer(daemon.stop)
    all_log("redis.down")
    admin = launch(server).client.redis
    chat = Client(login(server.url, "backend")).conversation()
    assert chat.output("echo 1", "shell") == "1\n"

    for user in daemons:
        admin.execute_command("ACL", "SETUSER", user, "resetpass", ">changed")
        admin.client_kill_filter(user=user)
    all_log("WRONGPASS")
    for user in daemons:
        admin.execute_command("ACL", "SETUSER", user, f">{password(user)}")
    assert chat.output("echo 2", "shell") == "2\n"
    for daemon in daemons.values():
        daemon.stop()
        assert "hush" not in daemon.logs()


@pytest.mark.parametrize("daemon", [Scheduler, Node])
def test_an_evicting_redis_is_refused(launch, folder, daemon):
    server = launch(Redis(folder, "--maxmemory-policy", "allkeys-lru"))
    assert "set maxmemory-policy to noeviction" in daemon(folder, server.url).refusal()
    assert server.client.redis.keys() == []
