"""Descriptors from 100,000 formulas, parsing included, beside matminer's Magpie featuriser."""

import os
from pathlib import Path

from common import magpie, print_table, timed

import matlens
from matlens.parallel import cores

FORMULAS, PEER_SAMPLE = 100_000, 5_000

if __name__ == "__main__":
    table = matlens.read_table(Path(os.environ["MATLENS_DATA"]) / "mp_formation_energy.csv.gz")
    formulas = table["composition"].sample(FORMULAS, random_state=0).tolist()
    rows = []
    for jobs in (1, 2):
        with cores(jobs):
            matrix, seconds = timed(lambda: matlens.Descriptors().fit_transform(formulas), 3)
        peer_matrix, peer_seconds = magpie(formulas[:PEER_SAMPLE], jobs)
        ours, theirs = FORMULAS / seconds, PEER_SAMPLE / peer_seconds
        rows.append(
            {
                "Cores": jobs,
                f"matlens, {matrix.shape[1]} columns, per second": f"{ours:,.0f}",
                f"matminer, {peer_matrix.shape[1]} columns, per second": f"{theirs:,.0f}",
                "Ratio": f"{ours / theirs:.0f}×",
            }
        )
    print_table(f"Descriptors (matminer timed on {PEER_SAMPLE:,} of the formulas)", rows)
