"""The public names are promised for good: each is listed with its signature, and none may go or change."""

import runpy

import pytest

from support.paths import ROOT

TOOLS = ROOT / "tools"


@pytest.mark.parametrize("name", ["api_reference", "term_reference"])
def test_the_code_has_exactly_the_listed_names_and_signatures(name):
    tool = runpy.run_path(str(TOOLS / f"{name}.py"))
    listed, present = tool["PAGE"].read_text(encoding="utf-8").splitlines(), tool["render"]().splitlines()

    def signatures(lines):
        return {
            " | ".join(line.split(" | ")[: 1 + (name == "term_reference")]) for line in lines if line.startswith("| `")
        }

    assert signatures(listed) - signatures(present) == set(), "these were removed or changed, which breaks users"
    assert listed == present, f"run python tools/{name}.py"
