"""What the page calls each option of the library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from matlens.models.kinds import KINDS, METHODS
from matlens.spelling import Spelling


@dataclass(frozen=True)
class Control:
    """A field. ``blank`` says what leaving it empty means; ``choices`` map values to words.

    Free text that takes ``many`` values has semicolons between them.
    """

    label: str
    blank: str = ""
    hint: str = ""
    choices: Mapping[Any, str] | None = None
    kind: Literal["text", "number", "whole", "switch", "column", "table"] = "text"
    many: bool = False
    question: str = ""

    def narrowed(self, values: Sequence[Any]) -> Self:
        """With just these choices, if there are any."""
        words = {value: (self.choices or {}).get(value, str(value)) for value in values}
        return replace(self, choices=words, kind="text", blank="Not set") if words else self


_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "shift_jis": "Japanese",
    "cp949": "Korean",
}
_SPLITS = {
    "system": "Chemical systems",
    "composition": "Compositions",
    "element": "Elements",
    "cluster": "Clusters of similar rows",
    "random": "Random rows",
}
CONTROLS = {
    "sheet": Control("Sheet", question="Which sheet holds your table?"),
    "encoding": Control(
        "Script of the text",
        "Automatic",
        choices=_ENCODINGS,
        question="If this file is text, which script is it in?",
    ),
    "formula": Control(
        "Formula column", "Automatic", kind="column", question="Which column holds the formulas?"
    ),
    "basis": Control(
        "Percentages are",
        "Automatic",
        choices={"weight": "By weight", "atomic": "By atoms"},
        question="Are the percentages by weight or by atoms?",
    ),
    "balance": Control("Balance element", "None", question="Which element makes up the rest?"),
    "dopant": Control("Dopant columns", kind="column", many=True),
    "dopant_charge": Control("Dopant charge columns", kind="column", many=True),
    "dopant_amount": Control("Dopant amount columns", kind="column", many=True),
    "pair_names": Control("Columns that name a component", kind="column", many=True),
    "pair_amounts": Control("Columns of their amounts, in order", kind="column", many=True),
    "define": Control("Short names", "None", "As in Ac=CH3COO; Cp=C5H5", many=True),
    "task": Control(
        "The target holds",
        "Automatic",
        choices={"values": "Amounts", "classes": "Classes"},
        question="Are the target's values amounts, or names of classes?",
    ),
    "log_target": Control("Fit the logarithm", "Automatic", choices={True: "Yes", False: "No"}),
    "positive": Control(
        "Class to give the chance of", "Automatic", question="Which class's chance do you want?"
    ),
    "effort": Control(
        "Effort", choices={"normal": "Normal", "quick": "Quick", "thorough": "Thorough"}
    ),
    "model": Control(
        "Models", hint="All, if none is chosen", choices={k: k.title() for k in KINDS}, many=True
    ),
    "method": Control("A paper's own method", "None", choices={m: m.capitalize() for m in METHODS}),
    "max_terms": Control("Most terms in a law", "Automatic", kind="whole"),
    "max_variables": Control("Most variables in an equation", "Automatic", kind="whole"),
    "max_features": Control("Most descriptors in a compact model", "Automatic", kind="whole"),
    "test": Control("Test table", "None", "Bring it on the first screen", kind="table"),
    "split": Control("Hold out", "Automatic", choices=_SPLITS),
    "group": Control("Keep together rows of equal", "No column", kind="column"),
    "folds": Control("Folds", "5", kind="whole"),
    "seed": Control("Seed", "0", kind="whole"),
    "elements": Control("Elements", "As in Al, Co, Cr, Fe, Ni"),
    "template": Control("Template", "", "As in Ga{x}In{1-x}As or {Ca,Sr,Ba}TiO3"),
    "min_elements": Control("Fewest", "1", kind="whole"),
    "max_elements": Control("Most", "3", kind="whole"),
    "step": Control("Step", "0.05"),
    "spacing": Control("Spacing", "Automatic", "0 also lists near-copies", kind="number"),
    "require": Control("Must contain", "Any element"),
    "ban": Control("Must not contain", "No element"),
    "neutral": Control("Only formulas whose charges balance", kind="switch"),
    "extrapolate": Control("Also rank outside the model's domain", kind="switch"),
    "rank_by": Control(
        "Rank by",
        "The prediction",
        choices={"cautious": "The interval's worse end", "hopeful": "The interval's better end"},
    ),
    "top": Control("How many to list", "20", kind="whole"),
    "score": Control("Or the highest score", "As in strength / density", "Ranges above still hold"),
    "batch": Control("Samples to make", "5", kind="whole"),
    "limit": Control("Limits on elements", "None", "As in Al=5:35; Cr=0:20", many=True),
}
READING = ("sheet", "encoding")
# Options that are set by other means than a field of their own.
_OTHERS = {
    "target": "Predict",
    "feature": "Input",
    "ignore": "Input, unticked",
    "pair": "Components in pairs of columns",
    "replay": "Would this have helped?",
    "set": "Conditions",
    "candidates": "The rows of a file",
    "vary": "Variations on the best so far",
}


class PageSpelling(Spelling):
    """An option in a message goes by its label on the page."""

    def option(self, name: str, value: object, typed: str | None) -> str:
        control = CONTROLS.get(name) or Control(_OTHERS.get(name, name.replace("_", " ").title()))
        if value is None or value is ... or isinstance(value, dict | list | tuple):
            return f"“{control.label}”"
        if control.kind == "switch" or (value is True and not control.choices):
            return f"“{control.label}”"
        return f"“{control.label}: {(control.choices or {}).get(value, value)}”"
