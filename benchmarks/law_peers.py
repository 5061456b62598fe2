"""TorchSisso and Operon, in an environment of their own: arrays in, one line of JSON out."""

import contextlib
import io
import json
import sys
import time

import numpy as np
import pandas as pd


def sisso(pool, y, kept):
    """Three terms among the pool's members and all their products of two."""
    import torch
    from TorchSisso.FeatureSpaceConstruction import feature_space_construction
    from TorchSisso.Regressor import Regressor

    torch.set_num_threads(1)
    table = pd.DataFrame(np.column_stack([y, pool])).add_prefix("x")
    start = time.process_time()
    terms, target, names = feature_space_construction(["*"], table, 2).feature_space()
    error = Regressor(terms, target, names, 3, int(kept)).regressor_fit()[0]
    return {"seconds": time.process_time() - start, "terms": len(names), "rmse": error}


def operon(X, y, new, measured, enough):
    """Ever longer runs, until one's test error is low enough."""
    from pyoperon.sklearn import SymbolicRegressor

    symbols = "add,sub,mul,div,exp,log,sqrt,constant,variable"
    for generations in (3, 10, 30, 100, 300):
        model = SymbolicRegressor(
            allowed_symbols=symbols,
            generations=generations,
            max_evaluations=10**9,
            max_length=25,
            optimizer_iterations=5,
            n_threads=1,
            random_state=0,
        )
        start = time.process_time()
        model.fit(X, y)
        seconds, error = time.process_time() - start, model.predict(new) - measured
        if (rmse := float(np.sqrt(np.mean(error**2)))) <= enough:
            break
    return {"seconds": seconds, "generations": generations, "rmse": rmse}


if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()):
        result = {"sisso": sisso, "operon": operon}[sys.argv[1]](**np.load(sys.argv[2]))
    print(json.dumps(result))
