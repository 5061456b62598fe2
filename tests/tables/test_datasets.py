import dataclasses
import functools
import hashlib
import http.server
import subprocess
import sys
import threading

import numpy as np
import pytest

from matlens.errors import MatlensError
from matlens.tables.datasets.bowing import ternaries
from matlens.tables.datasets.catalogue import DATASETS, find_dataset, load_dataset

CONTENT = b'{"columns": ["composition", "yield strength"], "data": [["Fe", 1.5], ["Ni", 2]]}'


@pytest.mark.parametrize("name", DATASETS)
def test_a_data_set_has_its_rows_and_columns(data_file, name):
    if DATASETS[name].url:
        data_file(DATASETS[name].file)
    frame, dataset = load_dataset(name)
    named = {dataset.target, dataset.formula, dataset.dopant, dataset.dopant_charge}
    assert len(frame) == dataset.rows
    assert {*named, dataset.dopant_amount, *dataset.features} - {None} <= set(frame)


def test_names():
    assert find_dataset("matbench_expt_is_metal") is DATASETS["expt-is-metal"]
    with pytest.raises(MatlensError, match="Choose from example"):
        load_dataset("gaps")


def test_listing_imports_nothing_heavy():
    code = "import sys, matlens.tables.datasets.catalogue;"
    code += "print({'pandas', 'pooch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_ternary_gaps_bow_between_their_ends():
    alloy = ternaries()["AlGaAs"]
    middle = (3.003 + 1.422) / 2 - (-0.127 + 1.31 / 2) / 4
    np.testing.assert_allclose(alloy.direct_gap(np.array([0, 0.5, 1])), [1.422, middle, 3.003])
    assert [alloy.formula(x) for x in (0, 0.3, 1)] == ["GaAs", "Al0.3Ga0.7As", "AlAs"]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that stands for steels, on a loopback server."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/steels.json"
        digest = hashlib.sha256(CONTENT).hexdigest()
        steels = dataclasses.replace(DATASETS["steels"], url=url, sha256=digest)
        monkeypatch.setitem(DATASETS, "steels", steels)
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.delenv("MATLENS_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "steels.json"
        server.shutdown()


def test_a_download_is_kept(served):
    served.write_bytes(CONTENT)
    assert load_dataset("steels")[0]["yield strength"].tolist() == [1.5, 2]
    served.unlink()
    assert len(load_dataset("steels")[0]) == 2


def test_a_download_with_other_bytes_is_refused(served):
    served.write_bytes(CONTENT.replace(b"1.5", b"9.5"))
    with pytest.raises(MatlensError, match="hash is not the published one"):
        load_dataset("steels")


def test_a_failed_download_says_what_to_do(served, monkeypatch):
    with pytest.raises(
        MatlensError, match=r"as matbench_steels\.json\.gz, and set .* MATLENS_DATA"
    ):
        load_dataset("steels")
    served.with_name("matbench_steels.json.gz").write_bytes(CONTENT.replace(b"1.5", b"9.5"))
    monkeypatch.setenv("MATLENS_DATA", str(served.parent))
    assert load_dataset("steels")[0]["yield strength"][0] == 9.5
