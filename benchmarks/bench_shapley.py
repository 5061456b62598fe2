"""Shapley values beside shap's, on one thread, as shap has only one.

Parts: kernel, forest, wide. shap's time is estimated from the rows that the table names.
"""

import numpy as np
import shap
from common import print_table, run_parts, timed
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from matlens import Descriptors, shapley_interactions, shapley_values
from matlens.learners.preparation import column_medians, fill_missing
from matlens.parallel import cores
from matlens.tables.datasets.catalogue import load_dataset

SEVEN = [
    "dopant radius",
    "dopant charge",
    "Excitation source (nm)",
    "host ionic radius nearest the dopant's",
    "ligand electronegativity",
    "d electrons per atom",
    "sum of ionisation energy",
]


def compare(task, ours, peer, X, peer_rows):
    """Time ``ours`` on all of ``X``, from the scikit-learn model on, and ``peer`` on a sample."""
    sample = np.linspace(0, len(X) - 1, min(peer_rows, len(X))).astype(int)
    with cores(1):
        ours(X[:1])
        peer(X[:1])
        values, seconds = timed(lambda: ours(X), 3)
        expected, peer_seconds = timed(lambda: peer(X[sample]))
    peer_seconds *= len(X) / len(sample)
    return {
        "task": task,
        "rows": len(X),
        "shap timed on": len(sample),
        "shap (s)": peer_seconds,
        "matlens (s)": seconds,
        "times faster": round(peer_seconds / seconds),
        "largest difference": float(abs(values[sample] - expected).max()),
        "matlens, all cores (s)": timed(lambda: ours(X), 3)[1],
    }


def kernel_row(features, gamma=1e-3):
    frame, dataset = load_dataset("band-gaps")
    y = frame.pop(dataset.target).to_numpy()
    X = frame.select_dtypes("number").to_numpy(float)[:, :features]
    train, test, y_train, _ = train_test_split(X, y, test_size=0.25, random_state=0)
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)
    model = SVR(gamma=gamma, C=1e4, epsilon=0.01).fit(train, y_train)
    explainer = shap.KernelExplainer(model.predict, train)
    return compare(
        f"{X.shape[1]} features, γ = {gamma}, {len(model.support_)} support vectors",
        lambda rows: shapley_values(model, rows, train),
        lambda rows: explainer.shap_values(rows, nsamples=100, silent=True),
        test,
        17,
    )


def kernel():
    title = (
        "Exact SVR values against KernelExplainer with 100 samples (the difference is its error)"
    )
    print_table(title, [kernel_row(5), kernel_row(11), kernel_row(18), kernel_row(18, "scale")])


def phosphors():
    frame, dataset = load_dataset("phosphors")
    roles = [dataset.formula, dataset.dopant, dataset.dopant_charge, dataset.dopant_amount]
    descriptors = Descriptors(*roles)
    X = descriptors.fit_transform(frame[[*roles, *dataset.features]])
    names = list(descriptors.get_feature_names_out())
    return fill_missing(X, column_medians(X)), frame[dataset.target].to_numpy(float), names


def forest_rows(X, y, trees, interaction_step, peer_interaction_rows):
    # Against a background shap rounds thresholds to float32, and so misroutes rows that lie that
    # near to one. Ranks keep the trees' shape and leave room.
    X = np.column_stack([np.unique(column, return_inverse=True)[1] for column in X.T]).astype(float)
    model, background = RandomForestRegressor(trees, random_state=42).fit(X, y), X[::24]
    by_counts, by_background = shap.TreeExplainer(model), shap.TreeExplainer(model, background)
    return [
        compare("values", lambda rows: shapley_values(model, rows), by_counts.shap_values, X, 200),
        compare(
            "interactions",
            lambda rows: shapley_interactions(model, rows),
            by_counts.shap_interaction_values,
            X[::interaction_step],
            peer_interaction_rows,
        ),
        compare(
            f"values against {len(background)} background rows",
            lambda rows: shapley_values(model, rows, background),
            by_background.shap_values,
            X,
            100,
        ),
        compare(
            "values", lambda rows: shapley_values(model, rows), by_counts.shap_values, X[:10], 10
        ),
    ]


def forest():
    X, y, names = phosphors()
    rows = forest_rows(X[:, [names.index(name) for name in SEVEN]], y, 100, 1, 30)
    print_table("Phosphors, 7 descriptors, random forest of 100 trees", rows)


def wide():
    X, y, _ = phosphors()
    rows = forest_rows(X[:, np.linspace(0, X.shape[1] - 1, 200).astype(int)], y, 20, 24, 2)
    print_table("Phosphors, 200 descriptors, random forest of 20 trees", rows)


if __name__ == "__main__":
    run_parts(kernel=kernel, forest=forest, wide=wide)
