"""bubblewrap and a cold toolchain on the pool's image, timed from spawn to exit.

Python has the pool's environment, bytecode and font cache. Every other language has only what
Debian's packages and npm install, and an empty home folder for its caches. The peer is spared the
rest of the pool's work: no queue, cgroup, seccomp filter or manifest, and nothing is synced to
disk. It may use every CPU, where the pool gives a run one.
"""

import contextlib
import functools
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from workloads import Case, WrongAnswer

from support import ROOT

FONT_CACHE = "/var/cache/matplotlib"
ENVIRONMENT = {"PATH": "/usr/bin", "HOME": "/tmp", "LANG": "C.UTF-8"}
PYTHON_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin", "MPLCONFIGDIR": FONT_CACHE}
# Where the image's build adds libraries, wrappers and caches to Debian's.
ADDED_FOLDERS = ("/opt", "/usr/local", "/var/cache")
PYTHON_STARTERS = {"python": "python3", "shell": "bash"}
# Each is followed by the name of the program's file.
TOOLCHAINS = {
    "shell": ["bash"],
    "javascript": ["node"],
    "java": ["java"],
    "cpp": ["sh", "-c", 'g++ -O2 -o /tmp/program "$0" && exec /tmp/program'],
    "go": ["go", "run"],
    "ruby": ["ruby"],
    "r": ["Rscript"],
}


def pool_environment() -> dict[str, str]:
    lines = (ROOT / "worker/runtimes/environment").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if line and line[0] != "#")


def sandbox_options(image: str, environment: dict[str, str]) -> list[str]:
    options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--ro-bind", image, "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    options += ["--clearenv"]
    for key, value in (ENVIRONMENT | environment).items():
        options += ["--setenv", key, value]
    return options


def python_options(image: str) -> list[str]:
    options = sandbox_options(image, PYTHON_ENVIRONMENT | pool_environment())
    # matplotlib ignores a cache in a read-only folder. The files themselves stay read-only, so that
    # scanning the fonts again would end in a warning, which fails the benchmark.
    options += ["--tmpfs", FONT_CACHE]
    for file in Path(image + FONT_CACHE).iterdir():
        options += ["--ro-bind", str(file), f"{FONT_CACHE}/{file.name}"]
    return options


def found_in(image: str, pattern: str) -> list[str]:
    """Return matching paths as a program sees them, each once and with no links."""
    return sorted({f"/{path.resolve().relative_to(image)}" for path in Path(image).glob(pattern)})


def without_precompiled_headers(image: str) -> list[str]:
    """g++ finds one beside the real header without being told, and passes over an empty one."""
    headers = found_in(image, "usr/include/**/*.gch")
    return [word for header in headers for word in ("--dev-bind", "/dev/null", header)]


def with_plain_go(image: str) -> list[str]:
    """Leave out the image's go.env. Only the pool's GODEBUG selects its compiled library."""
    options = []
    for folder in found_in(image, "usr/lib/go-*/bin"):
        options += ["--setenv", "PATH", f"{ENVIRONMENT['PATH']}:{folder}"]
    for settings in found_in(image, "usr/lib/go-*/go.env"):
        options += ["--dev-bind", "/dev/null", settings]
    return options


def with_default_class_archive(image: str, folder: Path) -> list[str]:
    """The image replaces the JDK's class-data archive, so make the JDK's own again."""
    options = []
    for archive in found_in(image, "usr/lib/jvm/java-*-openjdk-*/lib/server/classes.jsa"):
        command = ["bwrap", *sandbox_options(image, {}), "--bind", str(folder), "/sandbox"]
        command += ["java", "-Xshare:dump", "-XX:SharedArchiveFile=/sandbox/classes.jsa"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        options += ["--ro-bind", str(folder / "classes.jsa"), archive]
    return options


def debian_options(image: str) -> list[str]:
    options = sandbox_options(image, {})
    for added in ADDED_FOLDERS:
        options += ["--tmpfs", added]
    return options


def image_path() -> str:
    return subprocess.check_output([ROOT / "ops/image/build", "--path"], text=True).strip()


def execute(command: list[str]) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode or done.stderr:
        raise WrongAnswer(f"exit status {done.returncode}\n{done.stderr}")
    return done.stdout


def read_output(workspace: Path, path: str) -> bytes:
    try:
        return (workspace / path).read_bytes()
    except FileNotFoundError:
        raise WrongAnswer(f"{path} was not written") from None


class Bubblewrap:
    def __init__(self, folder: Path, image: str) -> None:
        self._folder = folder
        self._image = image
        self._python = python_options(image)
        self._debian = functools.cache(self._toolchain_options)

    def _toolchain_options(self, language: str) -> list[str]:
        options = debian_options(self._image)
        if language == "cpp":
            options += without_precompiled_headers(self._image)
        elif language == "go":
            options += with_plain_go(self._image)
        elif language == "java":
            options += with_default_class_archive(self._image, self._folder)
        return options

    def command(self, case: Case) -> list[str]:
        """Make a new workspace, and return the command that runs the case in it."""
        self._workspace = Path(tempfile.mkdtemp(prefix="bubblewrap.", dir=self._folder))
        for path, data in case.files.items():
            (self._workspace / path).write_bytes(data)
        if case.program.endswith(".py"):
            options, program = self._python, [PYTHON_STARTERS[case.language], "-c", case.code]
        elif case.slide:
            options = sandbox_options(self._image, {})
            program = ["sh", "-c", case.code, "sh", str(case.slide)]
        else:
            name = Path(case.program).name
            (self._workspace / name).write_text(case.code)
            options, program = self._debian(case.language), [*TOOLCHAINS[case.language], name]
        workspace = ["--bind", str(self._workspace), "/sandbox", "--chdir", "/sandbox"]
        return ["bwrap", *options, *workspace, *program]

    def prepare(self, case: Case) -> None:
        self._command = self.command(case)

    def run(self, case: Case) -> str:
        return execute(self._command)

    def read(self, path: str) -> bytes:
        return read_output(self._workspace, path)


@contextlib.contextmanager
def start(folder: Path) -> Iterator[Bubblewrap]:
    yield Bubblewrap(folder, image_path())
