import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_tutorial_runs(cli, tmp_path):
    outputs = []
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        status, output, messages = cli(*shlex.split(line)[1:])
        assert status == 0, f"{line}\n{messages}"
        outputs.append(output)
    assert re.search(r"GaN,.*,false,N is not in the training data", outputs[1])
    assert all((tmp_path / name).stat().st_size for name in ("why.png", "curve.png", "curve.csv"))


def test_the_python_reference_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks("python.md", "python")), {})
    assert {"example-study", "gap.matlens"} == {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link
        if anchor:
            headings = re.findall("(?m)^#+ (.*)", (page.parent / link).read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
