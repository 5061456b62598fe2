"""``matlens datasets``."""

from matlens.cli.terminal import say, show_table


def datasets() -> None:
    """List the public data sets, whose names can stand for a table."""
    from matlens.tables.datasets.catalogue import DATASETS

    rows = [
        {
            "Name": dataset.name,
            "Rows": f"{dataset.rows:,}",
            "What": dataset.description + ("" if dataset.url else " (bundled)"),
            "Source": dataset.credit,
        }
        for dataset in DATASETS.values()
    ]
    show_table(rows, data=True)
    say("\nSets that are not bundled are read from the folder MATLENS_DATA, or downloaded once.")
