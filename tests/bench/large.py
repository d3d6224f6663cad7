"""A large CSV goes up, is aggregated and copied by runs, and comes down, with default settings.

Memory is each process's peak resident size, shared pages included. A transfer's time includes the
client's start. `cp` and `sha256sum` work in the page cache, whereas the pool syncs what it stores.
"""

import contextlib
import filecmp
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from peers import sandpool
from peers.sandpool import Sandpool
from report import Reading, p99, reading
from workloads import Row, WrongAnswer

from support import BUILD, MB, ROOT, Conversation, host

MOST_MB = 200
RUN_MB = 512
LIST_P99_MS = 250
LEAST_SHARE = 1 / 3
POLL_S = 0.02
HEADER = b"region,order,amount\n"
AGGREGATE = """
import duckdb
query = "select region, sum(amount) from 'sales.csv' group by 1 order by 1"
print(duckdb.sql(query).fetchall())
"""
PROGRAMS = Path(__file__).with_name("programs") / "large"
CLIENTS = ROOT / "common/clients"


def write_csv(path: Path, megabytes: int) -> str:
    """Fill the size as nearly as whole blocks of rows can, and return what AGGREGATE must print."""
    chance, sums = random.Random(1), Counter[str]()
    rows = [(f"r{chance.randrange(20)}", chance.randrange(10_000)) for _ in range(20_000)]
    block = "".join(f"{region},@@@@@@{n:05},{amount}\n" for n, (region, amount) in enumerate(rows))
    blocks = (megabytes * MB - len(HEADER)) // len(block)
    with path.open("wb") as file:
        file.write(HEADER)
        for number in range(blocks):
            file.write(block.encode().replace(b"@@@@@@", b"o%05d" % number))
        os.fsync(file.fileno())
    for region, amount in rows:
        sums[region] += amount * blocks
    return f"{sorted(sums.items())}\n"


def peak_mb(pid: int) -> float:
    """A process that has ended has none."""
    return int(host.status(pid).get("VmHWM", "0").split()[0]) / 1024


def execute(*command: object, env: dict[str, str] | None = None) -> tuple[float, float]:
    """Return its seconds and its peak memory, which wait4 would confuse with this process's."""
    start, peak = time.perf_counter(), 0.0
    with (
        subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=env) as process,
        ThreadPoolExecutor() as threads,
    ):
        end = threads.submit(lambda: (process.wait(), time.perf_counter())[1])
        while not end.done():
            time.sleep(POLL_S)
            peak = max(peak, peak_mb(process.pid))
    if process.returncode:
        raise WrongAnswer(f"{command} exited with {process.returncode}")
    return end.result() - start, peak


def transfer(
    client: str, pool: Sandpool, chat: Conversation, folder: Path, verb: str
) -> tuple[float, float]:
    """Upload sales.csv, or download copy.csv."""
    url = f"unix://{pool.socket}"
    if client == "command":
        words = [folder / "sales.csv"] if verb == "upload" else ["--out", folder, "copy.csv"]
        return execute(
            BUILD / "sandpool", verb, "--redis", url, "--conversation", chat.name, *words
        )
    words = [folder / "sales.csv"] if verb == "upload" else ["copy.csv", folder / "copy.csv"]
    if client == "python":
        program = [sys.executable, PROGRAMS / "transfer.py"]
        env = {"PYTHONPATH": str(CLIENTS / "python")}
    else:
        program = ["node", PROGRAMS / "transfer.cjs"]
        env = {"NODE_PATH": f"{folder}:{CLIENTS / 'node/node_modules'}"}
    return execute(*program, url, chat.name, verb, *words, env=os.environ | env)


def daemon_peaks(pool: Sandpool) -> dict[str, float]:
    """Return the highest peak of each kind of process that is not in a cell."""
    peaks: dict[str, float] = defaultdict(float)
    for pid in [pool.pid, *host.descendants(pool.pid)]:
        kind = re.match(r"\S*?([\w-]+)(?: --role (\w+))?(?: |$)", host.command_line(pid))
        if kind and host.status(pid).get("NSpid") == str(pid):
            name = kind[2] or kind[1]
            peaks[name] = max(peaks[name], peak_mb(pid))
    return peaks


@contextlib.contextmanager
def bystander(pool: Sandpool) -> Iterator[list[float]]:
    """Time another tenant's `list` again and again, in ms, until the block ends."""
    chat = pool.client.conversation(tenant="bystander")
    chat.upload({"note.txt": b"mine"})
    times, over = [], threading.Event()

    def ask() -> None:
        while not over.wait(POLL_S):
            start = time.perf_counter()
            if list(chat.list()) != ["note.txt"]:
                raise WrongAnswer("the other tenant's list is wrong")
            times.append((time.perf_counter() - start) * 1000)

    with ThreadPoolExecutor() as threads:
        asking = threads.submit(ask)
        try:
            yield times
        finally:
            over.set()
        asking.result()


def run(chat: Conversation, code: str, language: str, expected: str) -> float:
    start = time.perf_counter()
    result = chat.run(code, language, limits={"memory_mb": RUN_MB})
    if result["status"] != "ok" or result["stdout"] != expected or result["omitted"]:
        raise WrongAnswer(f"{code}: {result}")
    return time.perf_counter() - start


def measure_row(row: Row, folder: Path) -> list[Reading]:
    print(f"==> {row.name}: {row.samples} MB", file=sys.stderr)
    source, copy = folder / "sales.csv", folder / "copy.csv"
    sums = write_csv(source, row.samples)
    megabytes = source.stat().st_size / MB
    cp_s, _ = execute("cp", "--reflink=never", source, copy)
    copy.unlink()
    hash_s, _ = execute("sha256sum", source)
    with sandpool.start(folder) as pool, bystander(pool) as lists:
        chat = pool.client.conversation()
        up_s, up_mb = transfer(row.name, pool, chat, folder, "upload")
        duckdb_s = run(chat, AGGREGATE, "python", sums)
        copy_s = run(chat, "cp sales.csv copy.csv", "shell", "")
        down_s, down_mb = transfer(row.name, pool, chat, folder, "download")
        peaks = daemon_peaks(pool) | {"client, upload": up_mb, "client, download": down_mb}
        chat.call("end")
    if not filecmp.cmp(source, copy, shallow=False):
        raise WrongAnswer("the downloaded copy differs")
    copy.unlink()
    theirs = cp_s + hash_s
    times = {"cp": cp_s, "sha256sum": hash_s, "upload": up_s, "download": down_s}
    least = LEAST_SHARE if row.name == "command" else None
    return [
        *(reading(row, name, megabytes / seconds, "MB/s") for name, seconds in times.items()),
        reading(row, "upload / (cp, then sha256sum)", theirs / up_s, "", least=least),
        reading(row, "download / (cp, then sha256sum)", theirs / down_s, "", least=least),
        reading(row, f"run: duckdb within {RUN_MB} MB", duckdb_s, "s"),
        reading(row, "run: cp", copy_s, "s"),
        reading(row, "other tenant's list, p99", p99(lists), "ms", most=LIST_P99_MS, samples=lists),
        *(reading(row, f"peak: {name}", mb, "MB", most=MOST_MB) for name, mb in peaks.items()),
    ]


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    if any(row.name == "node" for row in rows):
        subprocess.run([ROOT / "ops/setup", "--node-client"], check=True)
        compiler = CLIENTS / "node/node_modules/.bin/tsc"
        subprocess.run(
            [compiler, "-p", CLIENTS / "node", "--outDir", folder / "sandpool"], check=True
        )
    return [found for row in rows for found in measure_row(row, folder)]
