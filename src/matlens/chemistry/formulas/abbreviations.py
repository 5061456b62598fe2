"""Abbreviations, many of which spell elements: KNNS is a niobate, while KSCN is a formula."""

import re

# Those that the rule for capitals cannot tell from a formula, or from a slip of letter case.
_LISTED = re.compile(
    r"(?:(?<=[-+·/@(])|^)[0-9.]*"
    r"((?:[NP]CCO|NVP|YSZ|LAO|LCO|LMO|LTO|NCA|NMC|NCM|CNT|PAN|PES|PCBM|HOPG|ZIF|MOF"
    r"|UiO|PZT|BCT|BST|[FI]TO|LSMO?|LSCO|LSCF|PLA|PVA|PTFE|PANI|CIGS|GDC|SDC"
    r"|KNN\w+|PP|SS|CC)(?:-?\d{3,4}|-\d+)?)(?![^-+·/@:)])"
    # Numbered frameworks and cathodes, cuprates by their cations, didymium, and ligands.
    r"|^((?:NU|NC|PCN)-?\d{3,4}|(?:Y|Gd|Nd|Sm)-?(?:123|211)|(?:Bi|Tl|Hg)-?[12]2[0-3][1-4])$"
    r"|^(DD)(?=0)|(?<=\()(Ac|OPr|BDC|NDC|BPDC)(?=\))"
)
# One-letter symbols with no amounts, standing as a compound, perhaps numbered: BCY10.
_CAPITALS = re.compile(
    r"(?:^|(?<=[-+·/@ ]))\(?[0-9.]*(([BCDFHIKNOPSUVWY]{3,})(?:-?\d{2,4})?)(?![^-+·/@:) ])"
)
_GROUP = r"(?:O[HD]|SH|HS|[HD]O|CN|NC|[OS]CN|NC[OS]|CN[OS]|OOH)"
_TRUE_FORMULA = re.compile(
    # Hydroxides and pseudohalides; organic formulas written out; small molecules.
    rf"[HDKFIYVUW]?{_GROUP}|K?(?=.*[HD])(?!.*(?:CC|NN))[CHDON]+K?|COS|OCS|HO[FI]|NOF|PON|NSF"
    # Borides, carbides and nitrides; compounds with two anions.
    r"|(?!.*(.).*\1)[YVUW]+[BCNP]*|BCN|BNC|[YVUW](?:O[FISN]|S[FI]|N[FI]|[HF]O|PS)"
)
# In a mixture, two capitals that are no symbols are a short name: 0.7BiFeO3-0.3PT.
_PAIR = re.compile(r"(?:(?<=[-+·/])[0-9.]*|^[0-9.]+)([A-Z][TZ])(?![^-+·/])")


def find_abbreviation(text: str) -> str | None:
    """The first abbreviation among the compounds of a text."""
    if listed := _LISTED.search(text):
        return listed[listed.lastindex or 0]
    for name, letters in _CAPITALS.findall(text):
        if not _TRUE_FORMULA.fullmatch(letters):
            return str(name)
    pair = _PAIR.search(text)
    # TI-6AL-4V and PT-10RH are alloys in capitals.
    return pair[1] if pair and re.search("[a-z]|[A-Z]{3}|[A-Z][TZ].*[A-Z][TZ]", text) else None
