"""The Node client, as `npm pack` ships it, installed in a project outside the checkout."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path

import msgpack
import pytest
import sandpool
from sandpool.wire import pool_index

from support import ROOT, Node, Redis, Scheduler, unique
from support.scenarios import assert_matches, revive_bytes, run
from support.servers import LOOPBACK, AclRedis, Sentinel, SilentProxy, login
from support.tls import Authority, TlsRedis

HERE = Path(__file__).parent
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
SCENARIOS = json.loads((HERE / "scenarios.json").read_text())["scenarios"]
PAGES = ["README.md", "ops/docs/clients.md", "common/clients/node/README.md"]


@pytest.fixture
def case(project):
    return lambda *words: json.loads(run(project, "node", "cases.mjs", *map(str, words)))


def serve(launch, folder, url):
    launch(Scheduler(folder, url))
    launch(Node(folder, url))


def with_bytes(value):
    return json.loads(json.dumps(value), object_hook=revive_bytes)


def connections_made(server):
    return server.client.redis.info("stats")["total_connections_received"]


def check_step(driver, server, step):
    if step["do"] == "restart_redis":
        server.kill()
        server.start()
        return
    before = connections_made(server)
    print(json.dumps(step), file=driver.stdin, flush=True)
    answer = json.loads(driver.stdout.readline())
    assert answer.get("raised") == step.get("raises"), (step, answer)
    assert_matches(answer.get("value"), step.get("expect", {}))
    if step["do"] == "crowd":
        assert 1 <= connections_made(server) - before <= step["with"]["max_connections"]


def play(project, server, scenario):
    name = unique("node")
    with subprocess.Popen(["node", "driver.mjs", server.url, name], cwd=project, **PIPES) as driver:
        try:
            for step in scenario["steps"]:
                check_step(driver, server, step)
        except BaseException:
            driver.kill()
            raise
    assert driver.returncode == 0
    return name


def chosen(slow):
    return [pytest.param(s, id=s["name"]) for s in SCENARIOS if s.get("slow", False) == slow]


@pytest.fixture(scope="module", autouse=True)
def long_plays(request, project, make_module_pool):
    """Plays the selected long scenarios beside this file's other tests, each on its own pool."""
    with ThreadPoolExecutor() as threads:
        plays = {}
        for item in request.session.items:
            if getattr(item, "function", None) is test_a_long_job_is_sent_once:
                scenario, server = item.callspec.params["scenario"], make_module_pool()
                plays[scenario["name"]] = server, threads.submit(play, project, server, scenario)
        yield plays


@pytest.mark.parametrize("scenario", chosen(slow=False))
def test_scenario(scenario, project, request, folder, launch):
    if scenario.get("own_pool"):
        server = launch(Redis(folder))
        serve(launch, folder, server.url)
    else:
        server = request.getfixturevalue("pool")
    play(project, server, scenario)


def vectors(name):
    return json.loads((ROOT / f"schemas/vectors/{name}.json").read_text())


def test_jobs_encode_as_the_vectors(case):
    jobs = [vector for vector in vectors("valid-jobs") if "value" in vector]
    encoded = case("encode", json.dumps([vector["value"] for vector in jobs]))
    assert jobs
    for vector, ours in zip(jobs, encoded, strict=True):
        assert msgpack.unpackb(bytes.fromhex(ours)) == msgpack.unpackb(bytes.fromhex(vector["hex"]))


def test_invalid_jobs_are_refused_with_the_code_of_the_vectors(case, pool):
    jobs = [each for each in vectors("invalid-jobs") if isinstance(each.get("value"), dict)]
    # The client itself sets `v`, and supplies an absent id.
    jobs = [each for each in jobs if each["value"].get("v") == 1 and each["value"].get("id")]
    assert len(jobs) > 20
    dead_letters = pool.client.dead_letters()
    errors = case("refusals", pool.url, unique("chat"), json.dumps([v["value"] for v in jobs]))
    for vector, error in zip(jobs, errors, strict=True):
        assert error["code"] == vector["code"], vector["name"]
        assert vector["mentions"] in error["message"], vector["name"]
    assert pool.client.dead_letters() == dead_letters


def test_events_decode_as_the_vectors(case):
    events = vectors("events")
    decoded = case("decode", json.dumps([vector["hex"] for vector in events]))
    assert decoded == [vector["value"] for vector in events]


def test_the_tools_are_those_of_the_schema(case, project):
    shipped = json.loads((project / "node_modules/sandpool/dist/tools.json").read_text())
    assert shipped == json.loads((ROOT / "schemas/tools.json").read_text())
    expected = {"openai": sandpool.tools.openai(), "anthropic": sandpool.tools.anthropic()}
    assert case("tools") == expected


CALLS = [
    ("list_files", ""),
    ("write_file", {"path": "a.txt", "text": "ä\nb\n", "explain": "Writing", "id": ".bad"}),
    ("write_file", {"path": "a.txt", "text": "ä\nb\n"}),
    ("edit_file", {"path": "a.txt", "old": "b", "new": "c", "all": None}),
    ("edit_file", {"path": "a.txt", "old": "c", "new": "c"}),
    ("edit_file", {"path": "a.txt", "old": "zz", "new": "", "explain": "Missing"}),
    ("read_file", {"path": "a.txt", "offset": 9}),
    ("read_file", {"path": 7}),
    ("run_code", {"language": "python", "code": "print('x\\n'); 6 * 7"}),
    ("run_command", {"command": "echo no >&2; rm a.txt; ln -s x link; exit 3"}),
    ("run_command", {"command": "printf 'P1 2 1 0 1 ' > p.pbm; seq 20000 > long"}),
    ("view_file", {"path": "p.pbm"}),
    ("read_file", {"path": "long"}),
    ("run_command", {"command": "for n in {1..205}; do touch -d @$n f$n; done"}),
    ("run_command", {"command": "true"}),
    ("list_files", None),
    ("use_skill", {"name": "xlsx"}),
    ("create_skill", {"name": "same", "description": "d", "text": "t"}),
    ("list_skills", "null"),
    ("write_file", {}),
    ("write_file", "[1]"),
    ("dance", {}),
]


def test_dispatch_gives_what_the_python_client_does(case, pool):
    client = sandpool.Client(pool.url, tenant=unique("tenant"))
    chat = client.conversation(unique("chat"))
    expected = [chat.dispatch(*call) for call in CALLS]
    client.close()
    actual = with_bytes(case("dispatch", pool.url, unique("tenant"), json.dumps(CALLS)))
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours["text"] == theirs.text
        assert ours["isError"] == theirs.is_error
        assert (ours["explain"], ours["diff"]) == (theirs.explain, theirs.diff)
        assert ours["images"] == list(map(vars, theirs.images))
        assert ours["attachments"] == list(map(vars, theirs.attachments))


@pytest.mark.parametrize(
    "name", ["files", "options", "mistakes", "closing", "pickupAfterRejection"]
)
def test_case(case, pool, name):
    assert case(name, pool.url) == "passed"


def test_a_new_stream_is_read_while_both_readers_are_blocked(case, pool):
    with pool.client.redis.monitor() as monitor:
        assert case("newcomers", pool.url) == "passed"
        pool.client.redis.echo("done")
        seen = list(takewhile(lambda each: each["command"] != "ECHO done", monitor.listen()))
    times = [each["time"] for each in seen if re.match("xread .*BLOCK.*:reply:", each["command"])]
    # Each of the two readers also blocks anew twice a second, however slow the machine is.
    renewals = 4 * int(times[-1] - times[0])
    assert len(times) >= 2
    assert len(times) - renewals < 20


def test_overloaded_jobs_are_resent_unless_cancelled_and_pools_share_by_hash(case, pool, make_pool):
    small = make_pool({"limits.queued_jobs": 1})
    assert case("overloaded", small.url) == "passed"
    names = case("sharded", pool.url, small.url)
    assert names == sorted(f"shard-{index}" for index in range(12))
    for index, each in enumerate([pool, small]):
        held = [name for name in names if each.client.replies(name)]
        assert held == [name for name in names if pool_index(name, 2) == index]


def test_a_failure_names_its_cause_and_no_password(case, launch, folder):
    server, authority = launch(AclRedis(folder)), Authority(folder)
    secured = launch(TlsRedis(folder, authority))
    sentinel = launch(Sentinel(folder, secured, options=secured.tls_options))
    secure = login(secured.tcp_url, "backend")
    files = [authority.certificate, *authority.issue()]
    for words, cause in [
        ([secure, *files], "no scheduler serves"),
        ([login(f"rediss+sentinel://{sentinel.host}/main", "backend"), *files], "no scheduler"),
        ([secure.replace(LOOPBACK, "localhost"), *files], "does not match certificate's altnames"),
        ([secure], "self-signed certificate"),
        ([server.tcp_url.replace("://", "://backend:hush-wrong@")], "WRONGPASS"),
        ([login(server.tcp_url, "backend") + "/99"], "out of range"),
    ]:
        shown = case("unserved", *words)
        assert cause in shown
        assert "hush" not in shown


def interrupt(project, url, harm):
    with subprocess.Popen(["node", "cases.mjs", "interrupted", url], cwd=project, **PIPES) as child:
        assert child.stdout.readline() == "ready\n"
        harm()
        assert json.loads(child.communicate()[0]) == "a\nb\n"


def test_the_backend_user_outlasts_a_silent_connection_and_finds_the_master(
    project, launch, folder
):
    server = launch(AclRedis(folder))
    sentinel = launch(Sentinel(folder, server))
    serve(launch, folder, login(server.url, "admin"))
    with SilentProxy(server.port) as proxy:
        interrupt(project, login(proxy.url, "backend"), proxy.forget)
    url = login(f"redis+sentinel://{sentinel.host}/main", "backend")
    interrupt(project, url, lambda: server.client.redis.client_kill_filter(user="backend"))
    assert server.client.redis.acl_log() == []


def programs(page):
    """A block that does not load the package continues the one before it."""
    found = []
    for block in re.findall(r"(?ms)^```js\n(.*?)^```", (ROOT / page).read_text()):
        found.append(block if '"sandpool"' in block else found.pop() + block)
    return found


@pytest.mark.parametrize("page", PAGES)
def test_the_snippets_print_what_their_comments_say(page, project, pool):
    assert programs(page) or page == "README.md"
    for program in programs(page):
        script = project / f"{unique('snippet')}.{'cjs' if 'require(' in program else 'mjs'}"
        code = re.sub(r'"(unix|rediss?)://[^"]*"', json.dumps(pool.url), program)
        script.write_text(re.sub(r'conversation\("', rf"\g<0>{script.stem}-", code))
        shown = run(project, "node", script, env=os.environ | {"SANDPOOL_URL": pool.url})
        assert shown
        for promised in re.findall(r"(?:console\.log|stdout\.write)\(.*; // (.+)", program):
            assert promised in shown.splitlines()


@pytest.mark.slow
@pytest.mark.parametrize("scenario", chosen(slow=True))
def test_a_long_job_is_sent_once(scenario, long_plays):
    server, playing = long_plays[scenario["name"]]
    events = server.client.replies(playing.result())
    assert [event["type"] for event in events].count("accepted") == len(scenario["steps"])
