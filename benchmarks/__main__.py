"""`python -m benchmarks [NAME ...]` runs `main()` of the named modules, or of every one that has it."""

import subprocess
import sys
from pathlib import Path

available = [
    f.stem for f in sorted(Path(__file__).parent.glob("[!_]*.py")) if "\ndef main(" in f.read_text("utf-8")
]
for name in sys.argv[1:] or available:
    if name not in available:
        sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(available)}.")
    print(f"\n## {name}\n", flush=True)
    # Each has a process of its own, so that one's memory does not count against the next.
    subprocess.run([sys.executable, "-c", f"from benchmarks.{name} import main; main()"], check=True)
