"""Suggestions: finished campaigns replayed, and the speed of a batch, beside BayBE.

Parts: ``replays``, ``baybe``, ``speed`` and ``million``. The first two need
MATLENS_DATA. PEER_SEEDS sets how many of the starts BayBE is run from.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from bench_screening import MEASURE
from common import HERE, PEER_PYTHON, print_table, run_parts, timed

import matlens
from matlens.chemistry.formulas.parsing import parse_many
from matlens.forking import map_processes
from matlens.parallel import map_threads
from matlens.planning.suggestions.advisor import Advisor
from matlens.planning.suggestions.campaign import Campaign
from matlens.validation.splits import composition_groups

SEEDS, BAYBE_SEEDS = 50, int(os.environ.get("PEER_SEEDS", 1))
FIRST_ROWS, BATCHES = 10, 10
METALS = ["Al", "Co", "Cr", "Cu", "Fe", "Mn", "Ni", "Ti"]


def pools():
    """Each pool's name, its rows with repeats averaged, and whether to maximise the last column."""
    data = Path(os.environ["MATLENS_DATA"])
    for name, maximize in {"barrel": True, "p3ht": True, "perovskite": False, "oer": False}.items():
        table = matlens.read_table(data / f"pools/{name}.csv")
        yield name, table.groupby(list(table)[:-1], as_index=False).mean(), maximize
    hardness = matlens.read_table(data / "MPEA_dataset.csv")[["FORMULA", "PROPERTY: HV"]].dropna()
    steels = matlens.read_table(data / "matbench_steels.json.gz")
    for name, table in {"MPEA hardness": hardness, "steels": steels}.items():
        table = table.set_axis(["formula", "y"], axis=1)
        alloys = table.groupby(composition_groups(parse_many(table["formula"])[0]))
        yield name, alloys.agg({"formula": "first", "y": "mean"}).reset_index(drop=True), True


class Pool:
    def __init__(self, table, maximize):
        self.table, self.campaign = table, Campaign(table, table.columns[-1], maximize=maximize)
        self.merit = table.iloc[:, -1].to_numpy() * (1 if maximize else -1)
        self.best = self.merit >= np.sort(self.merit)[-math.ceil(0.05 * len(table))]

    def start(self, seed):
        others = np.flatnonzero(~self.best)
        return np.random.default_rng(seed).choice(others, FIRST_ROWS, replace=False).tolist()

    def score(self, rows):
        return self.best[rows].sum() / min(self.best.sum(), 5 * BATCHES)

    def replay(self, seed):
        """The score, and for each suggestion its chance and what came of it.

        This is what `matlens.suggest` does, but that the table is read once, not for each batch.
        """
        logbook, aims, outcomes = self.campaign.logbook, self.campaign.aims, []
        pool, merit = logbook.evidence, self.merit[logbook.rows]
        known = np.isin(logbook.rows, self.start(seed))
        for _ in range(BATCHES):
            advisor, hidden = Advisor(pool.take(known), aims, seed), np.flatnonzero(~known)
            forecast = advisor.forecast(pool.inputs.take(hidden))
            picks = advisor.choose(forecast, 5)
            forecast, rows = forecast.take(picks), hidden[picks]
            held = abs(pool.values[rows] - forecast.means) <= 1.645 * advisor.spreads(forecast)
            beat = merit[rows] > merit[known].max()
            outcomes += zip(advisor.chance(forecast), beat, held[:, 0], strict=True)
            known[rows] = True
        return self.score(logbook.rows[known]), outcomes


def replays():
    rows, outcomes = [], []
    for name, table, maximize in pools():
        pool = Pool(table, maximize)
        runs = map_processes(pool.replay, range(SEEDS))
        scores = [score for score, _ in runs]
        outcomes += [outcome for _, found in runs for outcome in found]
        by_chance = 5 * BATCHES * pool.best.sum() / (len(table) - FIRST_ROWS)
        rows.append(
            {
                "Pool": name,
                "Rows": len(table),
                "Random": by_chance / min(pool.best.sum(), 5 * BATCHES),
                "matlens": np.mean(scores),
                "Standard error": np.std(scores, ddof=1) / SEEDS**0.5,
            }
        )
    rows.append({"Pool": "Mean", **pd.DataFrame(rows)[["Random", "matlens"]].mean()})
    print_table(
        f"The best 5% found in 60 experiments, over the most possible ({SEEDS} seeds)", rows
    )
    found = pd.DataFrame(outcomes, columns=["chance", "beat", "held"])
    bands = found.groupby(
        pd.cut(found["chance"], np.linspace(0, 1, 11), right=False), observed=True
    )
    table = bands.agg(
        Suggestions=("beat", "size"), Stated=("chance", "mean"), Beat=("beat", "mean")
    )
    print_table("The chance of beating the best so far", table.reset_index().to_dict("records"))
    print(f"\nThe 90% intervals held {found['held'].mean():.1%} of the results.")


def baybe_job(table, merit, starts, batches):
    """A formula is given as its atom fractions."""
    inputs = table.iloc[:, :-1]
    if "formula" in table:
        inputs = pd.DataFrame(parse_many(table["formula"])[0].dense()).add_prefix("z")
    inputs = inputs.loc[:, inputs.nunique() > 1].astype(float).to_dict("list")
    return {"inputs": inputs, "y": merit.tolist(), "starts": starts, "batches": batches}


def run_baybe(jobs):
    """For each job, each start's rows and CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "jobs.json").write_text(json.dumps(jobs))
        command = [PEER_PYTHON, HERE / "baybe_peer.py", path]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return [*map(json.loads, lines)]


def baybe():
    """Its replays, and its time for 200 measured rows and 100,000 candidates, once it is warm."""
    large, seeds = made_up(100_200, 100_200, formulas=False), range(BAYBE_SEEDS)
    named = {name: Pool(table, maximize) for name, table, maximize in pools()}
    jobs = [baybe_job(p.table, p.merit, [*map(p.start, seeds)], BATCHES) for p in named.values()]
    jobs.append(baybe_job(large, large["y"].to_numpy(), [list(range(200))], 1))
    *replayed, batch = chain(*map_threads(run_baybe, [jobs[:4], jobs[4:]]))
    rows = [
        {
            "Pool": name,
            "BayBE": np.mean([pool.score(run["rows"]) for run in runs]),
            "matlens": np.mean([pool.replay(seed)[0] for seed in seeds]),
        }
        for (name, pool), runs in zip(named.items(), replayed, strict=True)
    ]
    print_table(f"From the same {BAYBE_SEEDS} starts", rows)
    print(f"\nBayBE took {batch[0]['seconds']:.1f} CPU seconds for a batch.")


def made_up(rows, measured, formulas):
    """Mixtures of eight metals in whole percent, as formulas or as plain settings."""
    random = np.random.default_rng(0)
    amounts = random.multinomial(100, random.dirichlet(np.ones(len(METALS)), 2 * rows))
    amounts = random.permutation(np.unique(amounts, axis=0))[:rows]
    y = np.sin(amounts @ random.normal(size=len(METALS)) / 30) + random.normal(0, 0.1, rows)
    table = pd.DataFrame(amounts).add_prefix("setting ")
    if formulas:
        texts = ["".join(f"{m}{n}" for m, n in zip(METALS, r, strict=True) if n) for r in amounts]
        table = pd.DataFrame({"formula": texts})
    return table.assign(y=np.where(np.arange(rows) < measured, y, np.nan))


def speed():
    rows = []
    for measured, candidates in ((50, 1950), (1900, 100), (200, 100_000), (10_000, 100_000)):
        row = {"Measured": f"{measured:,}", "Candidates": f"{candidates:,}"}
        for name, formulas in {"Settings": False, "Formulas": True}.items():
            table = made_up(measured + candidates, measured, formulas)
            call = partial(matlens.suggest, table, "y", jobs=1)
            row[name] = timed(call, 2, time.process_time)[1]
        rows.append(row)
    print_table("CPU seconds for a batch of five from a DataFrame", rows)


def million():
    """The whole command, on mixtures of up to five of the eight metals."""
    with tempfile.TemporaryDirectory() as folder:
        made_up(200, 200, formulas=True).to_csv(table := Path(folder) / "table.csv", index=False)
        flags = f"--target y --maximize --elements {','.join(METALS)} --max-elements 5 --step 1/30"
        command = [sys.executable, "-m", "matlens", "suggest", table, *flags.split()]
        before = sum(os.times()[2:4])
        done = subprocess.run(
            [sys.executable, "-c", MEASURE, *command, "--out", Path(folder) / "next.csv"],
            check=True,
            stdout=subprocess.PIPE,
        )
    megabytes = int(done.stdout) / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"\n{sum(os.times()[2:4]) - before:.1f} CPU seconds, and {megabytes:.0f} MB at the peak.")


if __name__ == "__main__":
    run_parts(replays=replays, baybe=baybe, speed=speed, million=million)
