"""``matlens reproduce``."""

from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Literal

from matlens.cli.terminal import announce_compiling, progress_display, say, show_table

_RECIPES = {
    "band-gap": "matlens.papers.band_gap.band_gap_recipe",
    "equations": "matlens.papers.equation_recipe",
    "phosphors": "matlens.papers.phosphors.phosphor_recipe",
}


def reproduce(
    paper: Literal["band-gap", "equations", "phosphors"], /, *, out: Path | None = None
) -> None:
    """Repeat a paper's study, and print its figures beside ours.

    Parameters
    ----------
    paper
        The paper.
    out
        Also save a report, with its tables and figures, in this folder.
    """
    from matlens.parallel import cores
    from matlens.studies.folder import claim_folder

    recipe = import_module(_RECIPES[paper])
    announce_compiling()
    with claim_folder(out, content="reproduction") if out else nullcontext() as folder:
        with cores(None), progress_display(f"Reproducing {paper}") as show:
            result = recipe.reproduce(show)
        say(result.title, "bold", data=True)
        for comparison in result.comparisons:
            say(f"\n{comparison.title}", "bold", data=True)
            show_table(comparison.table, data=True)
            if comparison.note:
                say(comparison.note, data=True)
        if folder:
            with folder.publishing({}) as draft:
                result.save(draft)
            say(f"\nReport: {folder.path / 'report.html'}", "bold")
