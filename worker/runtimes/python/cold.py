"""`cold.py KIND PATH ARG...` runs a program as a runner would, but in a new interpreter.

It serves a job whose `env` has a variable that the template has read already.
"""

import os
import sys


def main() -> None:
    if sys.flags.safe_path:
        sys.path.insert(0, os.path.dirname(__file__))
    import runner
    import shadowing

    shadowing.forget_own_modules()
    folder = [f"PWD={os.environ['PWD']}"] if "PWD" in os.environ else []
    request = "".join(f"{word}\0" for word in [*folder, *sys.argv[1:]])
    runner.Runner().serve_cold(os.fsencode(request))


if __name__ == "__main__":
    main()
