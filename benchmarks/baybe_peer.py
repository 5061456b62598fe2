"""BayBE with its defaults, in an environment of its own: JSON jobs in, rows and seconds out."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
import torch
from baybe import Campaign
from baybe.searchspace import SubspaceDiscrete
from baybe.targets import NumericalTarget

torch.set_num_threads(1)
torch.manual_seed(0)
for job in json.loads(Path(sys.argv[1]).read_text()):
    inputs, results = pd.DataFrame(job["inputs"]), []
    table = inputs.assign(y=job["y"])
    space = SubspaceDiscrete.from_dataframe(inputs).to_searchspace()
    for rows in job["starts"]:
        campaign = Campaign(
            space,
            NumericalTarget("y").to_objective(),
            allow_recommending_already_measured=False,
            allow_recommending_already_recommended=False,
        )
        campaign.add_measurements(table.iloc[rows])
        seconds = 0.0
        for _ in range(job["batches"]):
            start = time.process_time()
            batch = campaign.recommend(batch_size=5).index.tolist()
            seconds += time.process_time() - start
            campaign.add_measurements(table.iloc[batch])
            rows = [*rows, *batch]
        results.append({"rows": rows, "seconds": seconds})
    print(json.dumps(results), flush=True)
