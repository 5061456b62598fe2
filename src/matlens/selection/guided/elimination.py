"""Remove one of each correlated pair of columns for as long as the error does not suffer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.learners.preparation import median_filled
from matlens.selection.redundancy import pearson, spearman, variance_inflation
from matlens.selection.trials import Trials, paired_test

_PAIR = ["features", "kept", "dropped", "pearson", "spearman"]
_OUTCOME = ["rmse_without_kept", "rmse", "rmse_sd", "p_pair", "p_full", "max_vif", "accepted"]


def eliminate(
    trials: Trials, names: Sequence[str], by_inflation: bool = False
) -> tuple[list[int], pd.DataFrame]:
    """The columns that remain, and a row for each step.

    A step takes the most similar pair and refits without each. If the errors differ
    significantly, the better model stands; otherwise the column less correlated with the target
    goes or, ``by_inflation``, that with the higher variance inflation factor. The first step that
    is significantly worse than all columns is undone and ends the search.

    In the table, ``features`` counts the columns before the step. ``rmse`` and ``max_vif`` are
    those without ``dropped``; ``p_pair`` compares the two refits and ``p_full`` the chosen one
    with the full model.
    """
    left = list(range(len(names)))
    full = trials[left].errors
    X = median_filled(trials.X)
    with_target = np.column_stack([X, trials.y])
    linear, ranked = pearson(with_target), spearman(with_target)
    alike = (abs(linear) + abs(ranked)) / 2
    steps: list[tuple] = []
    while len(left) > 1:
        pairs = np.triu(alike[np.ix_(left, left)] + 1, 1)
        pair = [left[place] for place in np.unravel_index(pairs.argmax(), pairs.shape)]
        faults = variance_inflation(X[:, left]) if by_inflation else -alike[-1, left]
        kept, dropped = sorted(pair, key=lambda column: faults[left.index(column)].round(9))
        chosen, other = trials.run([set(left) - {dropped}, set(left) - {kept}])
        between = paired_test(chosen.errors, other.errors)
        if between.worse:
            kept, dropped, chosen, other = dropped, kept, other, chosen
        against_full = paired_test(chosen.errors, full)
        steps.append(
            (
                *(len(left), names[kept], names[dropped]),
                *(linear[kept, dropped], ranked[kept, dropped]),
                *(other.errors.mean(), chosen.errors.mean(), chosen.errors.std()),
                *(between.p, against_full.p, variance_inflation(X[:, chosen.columns]).max()),
                not against_full.worse,
            )
        )
        if against_full.worse:
            break
        left = chosen.columns
    return left, pd.DataFrame(steps, columns=_PAIR + _OUTCOME)
