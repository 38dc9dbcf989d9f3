"""The layers contract is only as good as its list, so the list must name everything."""

import pkgutil
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_layers_contract_names_every_package_and_top_level_module():
    linter = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["importlinter"]
    contract = next(contract for contract in linter["contracts"] if contract["type"] == "layers")
    listed = [name.strip() for layer in contract["layers"] for name in layer.split("|")]

    inner = [module.name for module in pkgutil.iter_modules([ROOT / "hermes_web"], "hermes_web.")]
    beside = {file.parent.name for file in ROOT.glob("*/__init__.py")} - {
        "hermes_web",
        "tests",
        "benchmarks",
        "scripts",
    }
    assert sorted(listed) == sorted([*inner, *beside])
    assert set(linter["root_packages"]) == {"hermes_web", *beside}
