"""Random jobs give the same results in a real pool and in a model, across resends and restarts.

SANDPOOL_SEED picks other sequences.
"""

import os
import random

from fixtures.model import PROGRAMS, Model, files_of
from fixtures.stored import contents_at

from support import outcome

SEED = int(os.environ.get("SANDPOOL_SEED", "1"))
CONVERSATIONS, PHASES, STEPS = 5, 3, 50
PATHS = ["a.txt", "b.txt", "東京.txt", "dir/c.txt", "dir/d.txt"]
WORDS = ["red", "green", "blau", "größe"]
WEIGHTS = {
    "upload": 6,
    "write": 8,
    "edit": 8,
    "run": 12,
    "trial": 3,
    "delete": 6,
    "restore": 5,
    "configure": 1,
    "end": 0.7,
    "list": 2,
    "download": 4,
    "read": 3,
    "history": 2,
    "resend": 6,
}


def comparable(result):
    """Return a real result in the model's terms."""
    return result | {
        "code": outcome(result)[1],
        "duplicate": bool(result.get("duplicate")),
        "files": {file["path"]: file.get("sha256") for file in result.get("files", [])},
        "history": [
            (entry["id"], entry["op"], entry["status"], entry["revision"])
            for entry in result.get("history", [])
        ],
    }


class Player:
    """Sends one conversation's random jobs to both."""

    def __init__(self, pool, number):
        self.chat = pool.conversation()
        self.dice = random.Random(f"{SEED}/{number}")
        self.model = Model()
        self.sent = []
        self.seen = set()

    def text(self):
        return "".join(f"{w}\n" for w in self.dice.choices(WORDS, k=self.dice.randrange(1, 4)))

    def invent(self, kind):
        dice = self.dice
        (path, other), (word, new) = dice.sample(PATHS, 2), dice.sample(WORDS, 2)
        revision = dice.randrange(len(self.model.revisions) + 1)
        command = dice.choice(list(PROGRAMS))
        run = {"language": "shell", "code": PROGRAMS[command]}
        run["args"] = [path, word if command == "append" else other]
        return {
            "upload": {"files": [{"path": p, "data": self.text().encode()} for p in (path, other)]},
            "write": {"path": path, "text": self.text()},
            "edit": {"path": path, "old": word, "new": new, "all": dice.random() < 0.3},
            "run": run,
            "trial": run | {"commit": False, "revision": dice.choice([None, revision])},
            "delete": {"path": dice.choice([*PATHS, "dir"]), "purge": dice.random() < 0.4},
            "restore": {"revision": revision},
            "configure": {"enabled": dice.random() < 0.6},
            "download": {"path": path, "revision": dice.choice([None, revision])},
            "read": {"path": path},
            "history": {"limit": dice.choice([3, 1000])},
        }.get(kind, {})

    def step(self):
        (kind,) = self.dice.choices(list(WEIGHTS), list(WEIGHTS.values()))
        if kind != "resend":
            job = (f"job-{len(self.sent)}", "run" if kind == "trial" else kind, self.invent(kind))
        else:
            job = self.dice.choice(self.sent or [("first", "list", {})])
        self.sent.append(job)
        job_id, op, fields = job
        expected = self.model.apply(*job)
        result = comparable(self.chat.call(op, id=job_id, **fields))
        assert {key: result.get(key) for key in expected} == expected, self.story()
        self.seen.add((op, expected["status"], expected["duplicate"]))

    def audit(self):
        for number, tree in enumerate(self.model.revisions):
            assert contents_at(self.chat, number, PATHS) == files_of(tree), (number, self.story())

    def story(self):
        return "\n".join([f"seed {SEED}:", *map(str, self.sent)])


def test_the_pool_agrees_with_the_model(make_pool):
    pool = make_pool()
    players = [Player(pool, number) for number in range(CONVERSATIONS)]
    for phase in range(PHASES):
        if phase:
            pool.restart()
        for _ in range(STEPS):
            for player in players:
                player.step()
    for player in players:
        player.audit()
    seen = set().union(*(player.seen for player in players))
    assert {op for op, status, _ in seen if status == "ok"} == set(WEIGHTS) - {"trial", "resend"}
    assert {("run", "ok", True), ("run", "error", False), ("edit", "rejected", False)} <= seen
