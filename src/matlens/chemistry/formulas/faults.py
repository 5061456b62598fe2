"""Why a text is not a formula, in words that say how to mend it."""

import re
import unicodedata

from matlens.chemistry.formulas.abbreviations import find_abbreviation
from matlens.chemistry.formulas.advice import Misspelling
from matlens.chemistry.formulas.syntax import NUMBER, unstated_basis
from matlens.chemistry.symbols import ATOMIC_NUMBERS, SYMBOLS
from matlens.errors import FormulaError
from matlens.spelling import option

# Valid formulas by their letters, but in practice alloys by weight percent.
GLUED_ALLOY_NAMES = {
    "Ti6Al4V": "Ti-6Al-4V",
    "TiAl6V4": "Ti-6Al-4V",
    "Ti6Al7Nb": "Ti-6Al-7Nb",
    "AlSi10Mg": "Al-10Si-0.4Mg",
    "CuZn30": "Cu-30Zn",
    "CuZn37": "Cu-37Zn",
    "CuZn40": "Cu-40Zn",
    "Fe18Cr8Ni": "Fe-18Cr-8Ni",
    "Sn3.0Ag0.5Cu": "Sn-3.0Ag-0.5Cu",
    "AlSi7Mg": "Al-7Si-0.4Mg",
}
_MISSING = re.compile(
    r"|NA|ND|<NA>|NaT|nan|NAN|na|-+|\?+|(?i:#?n/a|n\.[ad]\.?|none|null|nil|missing|unknown|tbd)"
)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{1,2}}[-/ .]+{_MONTH}(?:[-/ .]+\d{{2,4}})?|{_MONTH}[-/ .]+\d{{1,4}}(?:[-/,. ]+\d{{2,4}})?"
    r"|\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:[ T][\d:.+]+Z?(?: [AP]M)?)?"
)
_ALLOY_NAME = re.compile(
    r"(?:SS|SUS|IN|AA|AISI|SAE|UNS|HY|FH|SCH)[- ]?[A-Z]?\d{2,5}[A-Z]{0,2}(?:-.*)?"
    r"|\d{3,4}(?: ?[A-Z]{1,2})?(?:-[TH]\d+)?|\d\d-\d ?PH|Al[- ]?[1-7]\d{3}(?:-.*)?"
    r"|Ti-?(?:64|6242|5553)|H1[13]|P9[12]|S(?:235|275|355)|C-?276|CP[- ]Ti|In(?:600|625|718|738)"
)
_TRADE_WORD = re.compile(
    r"(?i)[aeo]ll?oy|steel|inconel|monel|nimonic|nitinol|invar|kovar|haynes|stellite|brass|bronze"
    r"|ren[eé] |cmsx|udimet|duralumin|nichrome|mar-m|grade"
)
_ORGANIC_CATION = re.compile(r"[A-Z]*[MFEBG]A(?![a-z])")
# In capitals these spell one-letter elements, but such compounds are far rarer than the slip.
_SHOUTED = re.compile(
    r"SI|CU|PB|SB|[NB]I(?!3$)|NB(?!F)|SN[OSI]|HF[OCNB]|^IN|^CS[IFP]|^SC[2N]|^(?:YB|HO|ND)2O3"
    r"|^CO(?:3O4|O$)|^CD[SOIF]|^PD(?:[OSH]|$)"
)
# Slips that leave a valid formula: Al203, H20, NaCI, LiFePo4, KNo3.
_SLIPS = (
    (r"^([A-Z][a-z]?[23])0([1-5])$|^(H2)0$", r"\1\3O\2", "a zero stands for the letter O"),
    (r"^(H|K|Li|Na|Rb|Cs|Ag|Mg|Ca|Zn|Cu|Fe)CI([23]?)$", r"\1Cl\2", "a look-alike I stands for l"),
    (r"(?<=.)Po4(?![\d.])", "PO4", "the letter case looks wrong"),
    (r"(?<=.)No3(?![\d.])", "NO3", "the letter case looks wrong"),
)
_ANY_SLIP = re.compile("|".join(pattern for pattern, _, _ in _SLIPS))
_PLACEHOLDERS = r"Ln|RE|REE|TM|AE|Ae|An|Me|Ch|Pn|Tr|Hal|[AEJLMQRTXZ]"
_GENERIC = re.compile(r"(?:T?M|RE?|A)[BMXP]?(?:[OSXF]?\d(?:[BXO]\d?)*|[OX])")
_DESIGNATION = re.compile(
    r"[A-Z]{1,4}[- ]?\d{2,}[A-Z]{0,2}\d?|[A-Z][a-z]{3,}[- ]?[A-Z]?-?\d{2,}\w*"
)
_UNLIKELY = {*SYMBOLS[84:90], "Pa", *SYMBOLS[95:]}
_LOOK_ALIKES = str.maketrans(
    "АВСЕНІКМОРЅТХУаеіорсухΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", "ABCEHIKMOPSTXYaeiopcyxABEZHIKMNOPTYXo"
)
_SYMBOL = "|".join(sorted([*ATOMIC_NUMBERS, "D"], key=len, reverse=True))
_KNOWN_WORDS = re.compile(
    r"(?i:(?:co-?)?doped(?: with| by)?|substituted|percent|pct|\b(?:in|and|bal|balance)\b(?=[ .)]))"
    r"|(?i:wt|weight|mass|at|atom|atomic|mol|mole|molar|vol)\.? ?-?(?=%|pct|percent|\))"
    rf"|% ?[a-z]+|{NUMBER}"
)


def refuse_names(text: str) -> None:
    """Raise for blanks, dates and names, some of which would pass for formulas."""
    if _MISSING.fullmatch(text):
        raise FormulaError("missing formula. Fill the cell in.", "missing formula")
    if _DATE.fullmatch(text):
        raise FormulaError(
            "the cell holds a date, perhaps made by a spreadsheet. Format the column as text and "
            "type the formula again.",
            "cell holds a date",
        )
    if text in GLUED_ALLOY_NAMES:
        raise unstated_basis(GLUED_ALLOY_NAMES[text])
    if _ALLOY_NAME.fullmatch(text):
        raise _alloy_name()
    short = find_abbreviation(text)
    shouted = text.isupper() and text.isalnum() and _SHOUTED.search(text)
    # SIC and CUO are slips; PBCO and PCBM only look like them.
    if shouted and not (short and len(short) > 3) and (mended := _recase(text)):
        raise _letter_case(mended, may_be_short=bool(short))
    if short:
        raise _abbreviation(short)
    if _ANY_SLIP.search(text):
        pattern, mended, cause = next(slip for slip in _SLIPS if re.search(slip[0], text))
        raise Misspelling(cause, cause, "Did you mean {}?", re.sub(pattern, mended, text))
    if re.search(r"\dOY$", text):
        raise _variable_amount("Y")
    if text.isdigit():
        raise FormulaError(
            "a number, not a formula. A spreadsheet may have stored it as a date.", "not a formula"
        )


def explain(text: str) -> FormulaError | None:
    """The deeper cause of a failure to read ``text``, where its letters or brackets show one."""
    if _TRADE_WORD.search(text):
        return _alloy_name()
    fault = _look_alike(text) or _stray_letters(text) or _unbalanced(text)
    return fault or _additive(text) or _range(text)


def _look_alike(text: str) -> FormulaError | None:
    latin = text.translate(_LOOK_ALIKES)
    for typed, meant in zip(text, latin, strict=True):
        if typed != meant:
            return Misspelling(
                f"{typed} is a non-Latin look-alike letter ({unicodedata.name(typed).lower()})",
                "non-Latin look-alike letter",
                "Type it again as {}.",
                latin,
            )
    return None


def _stray_letters(text: str) -> FormulaError | None:
    """Account for the letters that are not element symbols."""
    letters = _KNOWN_WORDS.sub(" ", text)
    strays = re.findall(r"[^\W\d_]", re.sub(_SYMBOL, " ", letters))
    if not strays:
        return None
    mended = _recase(text)
    return (
        _variable(text, strays, bool(mended))
        or _short_name(text, letters, mended)
        or _unknown_element(letters, mended)
    )


def _variable(text: str, strays: list[str], mendable: bool) -> FormulaError | None:
    """x, y, z and δ are amounts; n and d are too, unless they are small letters by mistake."""
    names = [letter for letter in strays if letter in "xyzδΔε"]
    if text.islower() or not set(strays) <= set("xyzδΔεndmwabT" if names else "nd"):
        return None
    if not names and mendable and not re.search(r"[-+·.)0-9] ?[nd](?![a-z])", text):
        return None
    return _variable_amount(" and ".join(dict.fromkeys(names or strays)))


def _variable_amount(named: str) -> FormulaError:
    return FormulaError(
        f"variable amount {named}. Replace {named} with a number, as in 'Ba0.7Sr0.3TiO3'.",
        "variable amount",
    )


def _short_name(text: str, letters: str, mended: str | None) -> FormulaError | None:
    """Capitals throughout are a slip of letter case, an alloy's name or an abbreviation."""
    if not text.isupper() and (cation := _ORGANIC_CATION.search(text)):
        if mended and cation[0] in ("BA", "GA"):
            return _letter_case(mended, may_be_short=True)
        return _abbreviation(cation[0])
    if _GENERIC.fullmatch(text):
        return None
    word = re.search(r"(?<![A-Za-z])[A-Z]{3,}(?:-\d+$|(?![A-Za-z0-9]))", text)
    # Mixtures are written with short names far more often than in the wrong case.
    if text.isupper() and mended and not (word and re.search("[-+·/]", text)):
        return _letter_case(mended, may_be_short=letters == text)
    if _DESIGNATION.fullmatch(text):
        return _alloy_name()
    return _abbreviation(word[0]) if word else None


def _unknown_element(letters: str, mended: str | None) -> FormulaError:
    unknown = _unknown_symbol(letters)
    # A word beside a formula is a note, even if its letters spell elements.
    if re.search(r"[A-Z].*[ (][A-Za-z][a-z]{2}", letters):
        unknown = mended = None
    if mended and not re.fullmatch(_PLACEHOLDERS, unknown or ""):
        return _letter_case(mended)
    if unknown is None or re.search(r"[a-z]{4}", letters):
        return FormulaError(
            "a name or a note, not a formula. Write element symbols and amounts, as in 'Fe2O3'.",
            "not a formula",
        )
    fault = f"{unknown} is not an element"
    advice = (
        "Put the symbol of an element from H to Lr in place of a placeholder or an abbreviation."
    )
    if mended:
        advice += " If the letter case is wrong, write {}."
        return Misspelling(fault, "not an element", advice, mended)
    hint = " If AI stands for Al, the I is a look-alike." if "AI" in letters else ""
    return FormulaError(f"{fault}. {advice}{hint}", "not an element")


def _unknown_symbol(letters: str) -> str | None:
    for token in re.findall(r"REE?(?![a-z])|TM(?![a-z])|AE(?![a-z])|[A-Z][a-z]?", letters):
        if token not in ATOMIC_NUMBERS and token != "D":
            return token[0] if token[1:] in ("x", "y") else token
    return None


def _recase(text: str) -> str | None:
    """The likeliest formula that differs from ``text`` in letter case alone."""
    runs = re.split(r"([A-Za-z]+)", text)
    for place in range(1, len(runs), 2):
        symbols = _spell(runs[place])
        if symbols is None:
            return None
        runs[place] = symbols
    mended = "".join(runs)
    return mended if mended != text else None


def _spell(letters: str) -> str | None:
    """The letters as few symbols, with oxygen preferred and short-lived elements left out."""
    best: dict[int, tuple[float, str]] = {0: (0.0, "")}
    for end in range(1, len(letters) + 1):
        options = []
        for start in {max(0, end - 2), end - 1} & best.keys():
            symbol = letters[start:end].capitalize()
            if symbol in ATOMIC_NUMBERS and symbol not in _UNLIKELY:
                cost = 0.5 if symbol == "O" else 1.0
                options.append((best[start][0] + cost, best[start][1] + symbol))
        if options:
            best[end] = min(options)
    return best[len(letters)][1] if len(letters) in best else None


def _unbalanced(text: str) -> FormulaError | None:
    brackets = re.sub(r"[^()\[\]{}]", "", text)
    while brackets != (inner := re.sub(r"\(\)|\[\]|\{\}", "", brackets)):
        brackets = inner
    if not brackets:
        return None
    return FormulaError(
        f"unbalanced bracket '{brackets[0]}'. Close each bracket with one of the same shape.",
        "unbalanced bracket",
    )


def _additive(text: str) -> FormulaError | None:
    """A compound and a little of another, as in NaNbO3-0.004Sm, though not Fe0.9Ni0.1-0.2S."""
    found = re.fullmatch(
        r"((?:[A-Z(][a-z]?[0-9.)]*){2,}) ?[-+] ?(0\.[0-9]+) ?([A-Z][A-Za-z0-9.()]*)", text
    )
    if not found or re.search(r"(?<![0-9])0\.[0-9]+$", found[1]):
        return None
    host, amount, added = found.groups()
    # In Bi2Te3-0.1Se0.1 the sign is a subtraction, and in CuFe2-0.5O4 a range.
    if re.fullmatch(r"[A-Z][a-z]?[0-9.]+", added):
        return None
    return Misspelling(
        f"a mixture with amounts missing: {host} has no share",
        "mixture without amounts",
        f"Write {{}}: the first adds {amount} {added} to one {host}, and the second replaces that "
        "much of it.",
        f"{host}:{amount}{added}",
        f"{1 - float(amount):.12g}{host}-{amount}{added}",
    )


def _range(text: str) -> FormulaError | None:
    span = r"[0-9.]+ ?[-~] ?[0-9.]+"
    found = re.search(rf"(?<=[A-Za-z(])({span})(?:$|\)|[A-Z][a-z]?[0-9.]*$)|\(({span})\)", text)
    found = found or re.search(rf"(?<=[A-Za-z])(0\.[0-9]+[-~][0-9.]+)|-({span})", text)
    if not found:
        return None
    return FormulaError(
        f"{found[1] or found[2]} is a range of amounts. Give one number.", "range of amounts"
    )


def _letter_case(mended: str, may_be_short: bool = False) -> FormulaError:
    other = " If it is an abbreviation, not a formula, write it out." if may_be_short else ""
    advice = f"Did you mean {{}}?{other}"
    return Misspelling("the letter case looks wrong", "letter case", advice, mended)


def _abbreviation(name: str) -> FormulaError:
    return FormulaError(
        f"{name} is an abbreviation, not a formula. Write out its elements and their amounts, or "
        f"give them with {option('define', {name: ...}, f'{name}=FORMULA')}.",
        "abbreviation, not a formula",
    )


def _alloy_name() -> FormulaError:
    return FormulaError(
        "an alloy name, not a formula. Write its composition, as in 'Fe-18Cr-8Ni (wt%)'.",
        "alloy name, not a formula",
    )
