"""With a core_pattern that pipes to a helper, which only the guest's own kernel may be given."""

import os
import signal
import subprocess
from pathlib import Path

from support import Pool, host, wait_until

PATTERN = Path("/proc/sys/kernel/core_pattern")
CRASH = "kill -SEGV $$"
LOWER = "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.abort()"


def test_no_crash_in_a_pool_starts_the_helper(tmp_path_factory):
    dumps, former = tmp_path_factory.mktemp("dumps"), PATTERN.read_text()
    PATTERN.write_text(f"|/usr/bin/touch {dumps}/%P")
    try:
        with Pool(tmp_path_factory.mktemp("cores"), {"python.preload": False}) as pool:
            chat = pool.conversation()
            for code, language in [(CRASH, "shell"), (f"ulimit -c 0; {CRASH}", "shell")]:
                assert chat.start(code, language).result()["status"] == "error"
            assert chat.start(LOWER).result()["status"] == "error"
            os.kill(host.with_role(pool.pid, "clerk")[0], signal.SIGSEGV)
            wait_until(lambda: "node.child_lost" in pool.logs(), "the clerk's end")
        with subprocess.Popen(["sh", "-c", f"ulimit -c 0; {CRASH}"]) as outsider:
            wait_until((dumps / str(outsider.pid)).exists, "the helper, for a crash outside")
        assert os.listdir(dumps) == [str(outsider.pid)]
    finally:
        PATTERN.write_text(former)
