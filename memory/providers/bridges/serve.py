"""Answers each line of standard input by calling a function of the script that is named."""

import json
import os
import runpy
import sys
from pathlib import Path


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)  # Libraries print.
    functions = runpy.run_path(str(Path(__file__).with_name(f"{sys.argv[1]}.py")))
    store = None
    for line in sys.stdin:
        name, arguments = json.loads(line)
        try:
            if name == "configure":
                store, result = functions["Store"](**arguments), None
            else:
                result = getattr(store, name)(**arguments)
            reply = {"result": result}
        except ImportError:
            reply = {"missing": True}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply, default=str), file=replies, flush=True)


if __name__ == "__main__":
    main()
