"""Featurise a file of formulas with matminer, in its own environment; print the seconds."""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from matminer.featurizers.composition import ElementProperty
from pymatgen.core import Composition

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    path = Path(sys.argv[1])
    featurizer = ElementProperty.from_preset("magpie", impute_nan=True)
    featurizer.set_n_jobs(int(sys.argv[2]))
    start = time.perf_counter()
    compositions = [Composition(text) for text in path.read_text().splitlines()]
    features = featurizer.featurize_many(compositions, pbar=False)
    print(time.perf_counter() - start)
    np.save(path.with_suffix(".npy"), np.array(features, dtype=float))
