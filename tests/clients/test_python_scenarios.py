"""scenarios.json against a real pool, through the blocking client and the asyncio one."""

import asyncio
import contextlib
import inspect
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sandpool

from support import Node, Redis, Scheduler, unique
from support.scenarios import assert_matches, revive_bytes

KINDS = [sandpool.Client, sandpool.AsyncClient]
SCENARIOS = json.loads(
    Path(__file__).with_name("scenarios.json").read_text(),
    object_hook=revive_bytes,
)["scenarios"]


async def invoke(method, /, *arguments, **named):
    if inspect.iscoroutinefunction(method):
        return await method(*arguments, **named)
    return await asyncio.to_thread(method, *arguments, **named)


class Driver:
    """A method do_X carries out step X; any other step is the conversation's own method."""

    def __init__(self, kind, server):
        self.server = server
        tenant = unique("tenant")
        self.client, self.other = kind(server.url, tenant=tenant), kind(server.url, tenant=tenant)
        self.chat = self.client.conversation(unique("chat"))
        self.job = None

    async def play(self, steps):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(500))
        try:
            for step in steps:
                await self.check(step)
        finally:
            await invoke(self.client.close)
            await invoke(self.other.close)

    async def check(self, step):
        method = getattr(self, f"do_{step['do']}", None) or getattr(self.chat, step["do"])
        if "raises" in step:
            with pytest.raises(sandpool.Rejected) as caught:
                await invoke(method, **step["with"])
            assert caught.value.code == step["raises"]
        else:
            actual = await invoke(method, **step.get("with", {}))
            assert_matches(actual, step.get("expect", {}))

    async def pieces(self):
        if isinstance(self.job, sandpool.AsyncJob):
            async for piece in self.job:
                yield piece
        else:
            iterator = iter(self.job)
            while piece := await invoke(next, iterator, None):
                yield piece

    async def do_capabilities(self):
        return await invoke(self.client.capabilities)

    async def do_start(self, **fields):
        self.job = await invoke(self.chat.start, **fields)

    async def do_job(self, id):
        self.job = self.other.conversation(self.chat.id).job(id)

    async def do_result(self):
        return await invoke(self.job.result)

    async def do_cancel_job(self):
        return await invoke(self.job.cancel)

    async def do_first_output(self):
        async with contextlib.aclosing(self.pieces()) as pieces:
            return (await anext(pieces)).text

    async def do_output(self):
        texts = {"stdout": "", "stderr": ""}
        async for piece in self.pieces():
            if piece.channel == "retry":
                texts = dict.fromkeys(texts, "")
            else:
                texts[piece.channel] += piece.text
        return texts

    def do_restart_redis(self):
        self.server.kill()
        self.server.start()

    async def do_crowd(self, conversations, max_connections):
        async def visit(name):
            chat = self.client.conversation(name)
            await invoke(chat.write, "name", name)
            return (await invoke(chat.read, "name")).text == name

        def connections():
            return self.server.client.redis.info("clients")["connected_clients"]

        before = connections()
        visits = asyncio.gather(*(visit(unique("crowd")) for _ in range(conversations)))
        counts = []
        while not visits.done():
            await asyncio.wait([visits], timeout=0.02)
            counts.append(connections() - before)
        assert 1 <= max(counts) <= max_connections
        return {"correct": sum(visits.result())}


def chosen(slow):
    return [pytest.param(s, id=s["name"]) for s in SCENARIOS if s.get("slow", False) == slow]


@pytest.mark.parametrize("scenario", chosen(slow=False))
@pytest.mark.parametrize("kind", KINDS)
def test_scenario(kind, scenario, request, folder, launch):
    if scenario.get("own_pool"):
        server = launch(Redis(folder))
        launch(Scheduler(folder, server.url))
        launch(Node(folder, server.url))
    else:
        server = request.getfixturevalue("pool")
    asyncio.run(Driver(kind, server).play(scenario["steps"]))


@pytest.mark.slow
@pytest.mark.parametrize("scenario", chosen(slow=True))
def test_long_scenario_with_both_clients_at_once_and_no_resend(scenario, pool):
    drivers = [Driver(kind, pool) for kind in KINDS]
    with ThreadPoolExecutor() as threads:
        list(threads.map(asyncio.run, [driver.play(scenario["steps"]) for driver in drivers]))
    for driver in drivers:
        accepted = [e["id"] for e in pool.client.replies(driver.chat.id) if e["type"] == "accepted"]
        assert len(accepted) == len(set(accepted)) == len(scenario["steps"])
