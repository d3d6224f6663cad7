import sys
import time
from pathlib import Path

mode, *words = sys.argv[1:]
print("Maß 東", end="")
if mode == "copy":
    Path("Maß 東.txt").write_text("Maß 東: " + Path("Größe 京.txt").read_text())
    print("".join(f"[{word}]" for word in words))
    print(sys.stdin.read(), end="")
    print(time.strftime("%H:%M", time.localtime(1700000000)))
elif mode == "fail":
    print("kaputt 東", file=sys.stderr)
    sys.exit(3)
elif mode == "spin":
    Path("started").touch()
    while True:
        pass
elif mode == "hoard":
    blocks = [b"x" * (8 << 20) for _ in range(256)]
    print(len(blocks))
