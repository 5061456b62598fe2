import re
import shlex
from pathlib import Path

import pytest

from matlens import parse_formula, read_table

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
        outputs.append(output + messages)
    _, summary, predicted, explained, _, shortlist, _ = outputs
    assert "Use the ensemble" in summary
    assert re.search(r"Law: .*VEC", summary)
    assert "Rule 1. Compounds with 5 < VEC ≤ 7.5" in summary
    assert re.search(r"CoCrFeNiPt,.*,false,Pt is not in the training data", predicted)
    assert "Al0.6CoCrFeNi" in explained
    assert len(re.findall(r"(?m)^\S+,cast,.*,true,", shortlist)) == 5
    assert all((tmp_path / name).stat().st_size for name in ("why.png", "curve.png", "curve.csv"))
    batch = [parse_formula(text) for text in read_table(tmp_path / "next.xlsx")["formula"]]
    assert len(batch) == 5
    assert all(5 <= round(100 * alloy["Al"] / sum(alloy.values()), 6) <= 35 for alloy in batch)


def test_the_python_reference_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks("python.md", "python")), {})
    assert {"example-study", "gap.matlens"} == {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / link if link else page
        assert linked.exists(), link
        if anchor:
            headings = re.findall("(?m)^#+ (.*)", linked.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    table = PAGES[0].read_text(encoding="utf-8").partition("## Documentation")[2]
    assert [page for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in table] == []
