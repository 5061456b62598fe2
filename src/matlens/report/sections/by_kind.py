"""The one table of what a report says of each kind of model."""

from collections.abc import Callable
from dataclasses import dataclass

from matlens.models.model import Model
from matlens.report.page import Block, Files
from matlens.report.results import Results
from matlens.report.sections import law_section
from matlens.report.sections import model_sections as sections


@dataclass(frozen=True)
class KindSection:
    """A kind's part of the report.

    Attributes
    ----------
    blocks
        Its section of the page, starting with a paragraph that can stand alone.
    citations
        The works that it draws on.
    size
        What it is made of, such as "5 descriptors".
    in_methods
        What the methods paragraph gives in place of its size.
    headline
        Its line in the summary of a study, if it can be written on one.
    exports
        Its files in tables/, by name, besides the tables among its fit's details.
    figures
        If it is shown in full even when it is not recommended: how many figures stay unfolded.
    """

    blocks: Callable[[Results, Model], list[Block]]
    citations: tuple[str, ...]
    size: Callable[[Results, Model], str] = sections.feature_count
    in_methods: Callable[[Model], str] | None = None
    headline: Callable[[Results, Model], str] | None = None
    exports: Callable[[Results, Model], Files] | None = None
    figures: int = 0


SECTIONS = {
    "law": KindSection(
        law_section.law_blocks,
        (
            "Laws from products of descriptors: Ghiringhelli et al., Phys. Rev. Lett. 114, 105503 "
            "(2015).",
        ),
        size=law_section.law_size,
        headline=law_section.law_headline,
        exports=law_section.law_exports,
        figures=2,
    ),
    "equation": KindSection(
        sections.equation_blocks,
        (
            "Equations: Yang Huang and Jingrun Chen, “Composition-Weighted Symbolic Regression for "
            "General-Purpose Property Prediction”, arXiv:2605.02267; "
            "code at github.com/yangh618/Composition-weighted-SR.",
        ),
        size=sections.equation_size,
        headline=sections.equation_headline,
        exports=sections.equation_exports,
    ),
    "compact": KindSection(
        sections.compact_blocks,
        (
            "Explanation-guided selection: Lee and Miyamoto, arXiv:2503.04492.",
            "Stability selection: “From Explainable Machine Learning to Physics-Guided Design "
            "Rules for Inorganic Phosphors”.",
            "Shapley values: Lundberg and Lee, Adv. Neural Inf. Process. Syst. 30 (2017).",
        ),
        in_methods=sections.feature_names,
    ),
    "ensemble": KindSection(
        sections.ensemble_blocks,
        ("Extra trees: Geurts, Ernst and Wehenkel, Mach. Learn. 63, 3 (2006).",),
    ),
}


def model_size(results: Results, model: Model) -> str:
    """Such as "5 descriptors"."""
    return SECTIONS[model.kind].size(results, model)
