"""Rebuild static/vendor/codemirror with Node: `python -m scripts.vendor_codemirror`. Change versions here."""

import hashlib
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

BUNDLER = "esbuild@0.28.2"
PACKAGES = {
    "@codemirror/commands": "6.11.2",
    "@codemirror/lang-yaml": "6.1.3",
    "@codemirror/language": "6.13.1",
    "@codemirror/legacy-modes": "6.5.5",
    "@codemirror/lint": "6.9.8",
    "@codemirror/search": "6.7.3",
    "@codemirror/state": "6.7.6",
    "@codemirror/view": "6.44.3",
    "@lezer/highlight": "1.2.5",
    "@lezer/markdown": "1.8.3",
}
FOLDER = Path(__file__).parents[1] / "static" / "vendor" / "codemirror"
BUNDLE = FOLDER / "codemirror.min.js"


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(Path(__file__).with_name("codemirror_entry.js"), Path(scratch, "entry.js"))
        wanted = [BUNDLER, *(f"{name}@{version}" for name, version in PACKAGES.items())]
        options = ["--prefix", scratch, "--no-save", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", *options, *wanted], check=True)
        modules = Path(scratch, "node_modules")
        options = ["--bundle", "--minify", "--format=esm", f"--outfile={BUNDLE}", "--metafile=inputs.json"]
        subprocess.run([modules / ".bin" / "esbuild", "entry.js", *options], cwd=scratch, check=True)
        names = _bundled(Path(scratch, "inputs.json"))
        versions = [
            f"{name} {json.loads((modules / name / 'package.json').read_bytes())['version']}"
            for name in names
        ]
        licences: dict[str, list[str]] = {}
        for name in names:
            licences.setdefault(
                next((modules / name).glob("LICENSE*")).read_text("utf-8").strip(), []
            ).append(name)
    checksum = f"sha256 {hashlib.sha256(BUNDLE.read_bytes()).hexdigest()}  {BUNDLE.name}"
    (FOLDER / "VERSION").write_text("\n".join([*versions, checksum, ""]), "utf-8")
    notices = (f"{', '.join(users)}\n\n{text}\n" for text, users in licences.items())
    (FOLDER / "LICENSE").write_text("\n---\n\n".join(notices), "utf-8")


def _bundled(metafile: Path) -> list[str]:
    inputs = json.loads(metafile.read_bytes())["inputs"]
    return sorted(
        {found[1] for path in inputs if (found := re.match(r"node_modules/((?:@[^/]+/)?[^/]+)", path))}
    )


if __name__ == "__main__":
    main()
