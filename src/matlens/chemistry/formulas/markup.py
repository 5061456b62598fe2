"""From a formula as it was typed or pasted to plain ASCII, without markup or phase labels."""

import html
import re
import unicodedata

from matlens.errors import FormulaError

GREEK = {"alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "epsilon": "ε", "zeta": "ζ"}
GREEK |= {"eta": "η", "theta": "θ", "kappa": "κ", "lambda": "λ", "mu": "μ", "nu": "ν", "rho": "ρ"}
GREEK |= {"sigma": "σ", "tau": "τ", "phi": "φ", "chi": "χ", "omega": "ω"}
_TEX_SYMBOLS = GREEK | {"cdot": "·", "bullet": "·", "times": "×", "pm": "±", "prime": "'"}
_TEX_SYMBOLS |= {"varepsilon": "ε", "left": "", "right": ""}
_TEX_FONT = r"(?:math(?:rm|it|bf|sf)|text(?:rm|it|bf)?|ce|ch|mbox)"
_PUNCTUATION = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("•∙⋅・●*", "·")
    | dict.fromkeys("⁄∕", "/")
    | dict.fromkeys("′’‘", "'")
    | {"∂": "δ", "″": "''", "【": "[", "】": "]"}
)
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_FOOTNOTE_MARK = re.compile(r"(?<=\w)(?:[*†‡§]{1,3}|[ªᵃᵇᶜᵈᵉᶠᵍ])\s*$")
# A spreadsheet marks text with an opening apostrophe alone.
_QUOTED = re.compile(r"""\s*(?:['"`´‘’‚“”„«»‹›「]+(.*?)['"`´‘’“”«»‹›」]+[,;]?|'(.*))\s*""")
_NEEDS_CLEANING = re.compile(r"[^A-Za-z0-9.()]|\.$")

_PHASE = (
    r"(?i:(?!composite)[a-z]{3,}ite|anatase|rutile|spinel|garnet|olivine|quartz|corundum|diamond"
    r"|sapphire|fused|magn[eé]li|laves|heusler|half-heusler"
    r"|graphene|pyrochlore|zinc[ -]?blende|rock[ -]?salt|cubic|tetragonal|hexagonal|trigonal"
    r"|orthorhombic|monoclinic|triclinic|rhombohedral|amorphous|glassy?|(?:poly|nano)?crystalline"
    r"|single[ -]crystal|(?:thin[ -])?film|bulk|powder|ceramic|monolayer|nano[a-z]*|pure|undoped"
    rf"|solid|liquid|[np]-type|fcc|bcc|d?hcp|bct|{'|'.join(GREEK)})"
)
_POLYTYPE = r"(?:[1-9]\d?[HR]|3C|[12]T)'{0,2}"
_STRUCTURE = r"(?:L1[012]|L21|D0\d{1,2}|A15|B[12]|C1[45]|C36)"
_STACKING = r"[PO]'?[23](?:/[PO]'?[23])?"
_SPACE_GROUP = r"(?:[PIFRC]-?[1-6mnd][-/1-6mnabcd]*[mnabcd])"
_LETTER = r"[α-ω]'{0,2}"
_PREFIX = re.compile(
    rf"(?:{_LETTER}[- ]*|{_PHASE}(?:[- ]phase)?[- ]+"
    rf"|(?:{_POLYTYPE}|{_STRUCTURE}|[achmgnoprtw]|[nmμ]c|zb|wz|rs|poly) ?- ?"
    # Without a hyphen, only where the label cannot be elements with their amounts.
    rf"|{_STRUCTURE}(?:-type | (?=[A-Z][a-z][^ OH]*[A-Z][^ O]*$))|[hc](?=BN$)"
    rf"|{_STACKING}(?:-(?=[NLK])|-type | (?=(?:Na|Li|K)\S*O2$))|{_POLYTYPE} (?=\w+$))"
    r"(?=[A-Z(\[])"
)
_LABEL = rf"(?:{_PHASE}|{_LETTER}|{_POLYTYPE}|{_SPACE_GROUP}|[slgc]|cr|aq|am|[HL]T)(?:[- ]phase)?"
_SUFFIX = re.compile(
    rf"(?: ?[(\[]{_LABEL}(?:(?:,? |-){_LABEL}){{0,3}}[)\]]| \({_STRUCTURE}\)|(?:,? |-){_PHASE}"
    r"|(?<=SiC)-(?:[246]H|3C|15R))$"
)
_OXIDATION_STATE = re.compile(r"(?<=[A-Za-z0-9])\((?:II|III|IV|VI|VII|[1-7]?\+|\+[1-7])\)(?![\d.])")


def plain_text(typed: str) -> str:
    """The text without quotes, markup, invisible characters, charges and typographic forms."""
    if not _NEEDS_CLEANING.search(typed):
        return typed
    if inside := _QUOTED.fullmatch(typed):
        typed = inside[1] or inside[2] or ""
    text = _FOOTNOTE_MARK.sub("", typed)
    if "<" in text or "&" in text:
        text = _without_html(text)
    if re.search(r"[$\\_^]", text):
        text = _without_tex(text)
    if not text.isascii():
        text = _without_typography(text)
    text = " ".join(text.translate(_PUNCTUATION).split())
    text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    text = re.sub(r"(?: \. ?|\. | ?× ?| x )(?=[\d./]* ?H2O)", "·", text)
    text = re.sub(r"(?<=[A-Z\d)])[.,;]$", "", text)
    text = re.sub(r"(?<=[A-Za-z)]0)\. (?=\d)", ".", text)
    if re.search(r"(?<![\d.])0·\d|\d·\d+$|(?<![O\d])\d+·\d+[A-NP-Z][a-z]?$", text):
        # No hydrate has zero before its dot, or one element after it: these are raised decimals.
        text = re.sub(r"(?<=\d)·(?=\d)(?![\d.]+H2O)", ".", text)
    return text


def without_labels(text: str) -> str:
    """The formula without its phase (α-, 4H-, anatase) and oxidation states."""
    if text.isascii() and text.isalnum() and text[0].isupper():
        return text
    while label := _PREFIX.match(text):
        text = text[label.end() :]
    while (label := _SUFFIX.search(text)) and label.start():
        text = text[: label.start()]
    return _OXIDATION_STATE.sub("", text)


def _without_html(text: str) -> str:
    text = re.sub(r"(?i)<(sub|inf)>(.*?)</\1>", r"_{\2}", html.unescape(text))
    text = re.sub(r"(?i)<sup>(.*?)</sup>", r"^{\1}", text)
    return re.sub(r"(?i)</?(?:i|b|em|strong|span|p)\b[^<>]*>", "", text)


def _without_tex(text: str) -> str:
    text = text.replace(r"\textsubscript", "_").replace(r"\textsuperscript", "^")
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text)
    text = re.sub(r"\\([a-z]+) ?", lambda found: _TEX_SYMBOLS.get(found[1], found[0]), text)
    text = re.sub(r"\\[,;! ]|~", " ", text).replace("$", "").replace(r"\%", "%")
    text = re.sub(r"\^(?:\{\d?[-+−]\}|\d?[-+−](?!\d))", "", text)
    previous = None
    while text != previous:
        previous = text
        # A number that follows a subscript is another number, as in CuSO_{4}5H_2O.
        text = re.sub(r"_\{([^{}]*)\}(?=(\d?))", lambda s: s[1] + " " * len(s[2]), text)
        text = re.sub(rf"\\{_TEX_FONT} ?\{{([^{{}}]*)\}}", r"\1", text)
        text = re.sub(r"\{\\(?:rm|it|bf) ?([^{}]*)\}", r"\1", text)
    # Bare braces round letters only protect their case: {SiO}_2 is SiO2.
    text = re.sub(r"(?<!\\)\{([A-Za-z]*)\}", r"\1", text)
    text = re.sub(r"\\(?:rm\b|(?=[{}]))", "", text)
    return re.sub(r"(?<!\d)_(?=[\d.xyzδ])", "", text)


def _without_typography(text: str) -> str:
    text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    text = re.sub(
        rf"[×x]10([⁻]?[{_RAISED}]+)",
        lambda power: "e" + unicodedata.normalize("NFKC", power[1]),
        text,
    )
    text = re.sub(rf"[{_RAISED}]?[⁺⁻]", "", text)
    if re.search(f"[{_RAISED}]", text):
        raise FormulaError(
            "a superscript may be an isotope, a charge or an amount. Write amounts on the line, "
            "as in 'Fe2O3', and leave mass numbers out.",
            "superscript",
        )
    text = re.sub(r"(?<=[₀-₉])(?=[0-9])", " ", text)
    text = re.sub(r"([0-9₀-₉]+)([¼-¾⅐-⅞])", _mixed_number, text)
    return unicodedata.normalize("NFKC", text)


def _mixed_number(found: re.Match[str]) -> str:
    return repr(float(unicodedata.normalize("NFKC", found[1])) + unicodedata.numeric(found[2]))
