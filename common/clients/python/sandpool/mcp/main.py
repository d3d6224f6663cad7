"""The entry point. It imports the SDK late, so that it can say how to install it."""

import importlib.util
import sys


def main() -> None:
    if importlib.util.find_spec("mcp") is None:
        sys.exit("sandpool-mcp: the MCP SDK is missing; install sandpool with its extra, [mcp]")
    from sandpool.mcp import command

    command.main()


if __name__ == "__main__":
    main()
