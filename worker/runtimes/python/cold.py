"""`cold.py KIND PATH ARG...` runs a program as a runner would, but in a new interpreter.

It serves a job whose `env` has a variable that the template has read already.
"""

import os
import sys


def main() -> None:
    if sys.flags.safe_path:
        sys.path.insert(0, os.path.dirname(__file__))
    import execution
    import program
    import shadowing

    shadowing.forget_own_modules()
    folder = [f"PWD={os.environ['PWD']}"] if "PWD" in os.environ else []
    request = "".join(f"{word}\0" for word in [*folder, *sys.argv[1:]])
    shadowable = shadowing.shadowable_names()
    # The shutdown takes what follows it in sys.modules as imported by the program.
    del sys.modules["__main__"]
    execution.take_over_main()
    code = execution.run_program(program.Request(os.fsencode(request)), shadowable)
    os._exit(execution.finish(code))


if __name__ == "__main__":
    main()
