"""The report as a real browser lays it out."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

import matlens

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
MEASURE = """<script>onload = () => {
  const all = selector => [...document.querySelectorAll(selector)];
  document.title = JSON.stringify({
    images: all("img").map(image => image.naturalWidth),
    shown: all("img").filter(image => !image.closest("details")).length,
    height: document.documentElement.scrollHeight,
    sideways: document.documentElement.scrollWidth > innerWidth,
    answersEnd: document.querySelector(".answers").getBoundingClientRect().bottom,
    emptySections: all("section").filter(section => section.children.length < 2).length,
    deadLinks: all("nav a").filter(link => !document.querySelector(link.hash)).length,
    prose: all("p, li, dd, th, td, caption, figcaption").map(node => node.textContent).join(" "),
  });
}</script>"""


@pytest.mark.skipif(BROWSER is None, reason="needs chromium on the PATH")
def test_the_report_reads_well_on_a_laptop(tmp_path):
    study = matlens.study("example-alloys", effort="quick", folds=3, out=tmp_path / "study")
    page = tmp_path / "alone.html"
    page.write_bytes((tmp_path / "study" / "report.html").read_bytes() + MEASURE.encode())
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync window-size=1280,720 dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        BROWSER,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/user",
    ]
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    seen = json.loads(unescape(re.search("<title>(.*?)</title>", dom, re.DOTALL)[1]))
    assert len(seen["images"]) == len(study.figures)
    assert min(seen["images"]) > 100
    assert 1 <= seen["shown"] <= 8
    assert seen["height"] <= 5000
    assert not seen["sideways"]
    assert seen["answersEnd"] < 600
    assert seen["emptySections"] == seen["deadLinks"] == 0
    # Only a law's symbols may look like a program's names.
    symbols = set(re.findall(r"\w+", study.results["models"]["law"]["statement"]))
    symbols.update(*(re.findall(r"\w+", text) for text in study.models["law"].front_["expression"]))
    for fold in study.results["models"]["law"]["folds"]:
        symbols.update(re.findall(r"\w+", fold["statement"]))
    assert set(re.findall(r"\b(?:[a-z]+_[a-z_]+|nan|None)\b", seen["prose"])) <= symbols
