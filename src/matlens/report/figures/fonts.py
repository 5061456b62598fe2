"""Drawing a user's text in whichever installed fonts have its characters."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager
from matplotlib.text import Text

from matlens.errors import quoted

_HOUSE_FONT = "DejaVu Sans"


def lend_fonts(figure: Figure) -> Figure:
    """Let the figure's texts fall back on other fonts for characters that the usual one lacks."""
    if families := [family for family in _lenders(figure_texts(figure)).values() if family]:
        for text in figure.findobj(Text):
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
    return figure


def in_one_font(latex: str) -> tuple[str, str]:
    """Mathematics and the font family for its words, since mathtext falls back on no other.

    A character that this family lacks becomes a box.
    """
    families = {_HOUSE_FONT, *filter(None, _lenders([latex]).values())}
    lacking = {
        family: {c for c in latex if not c.isascii() and ord(c) not in _family_characters(family)}
        for family in sorted(families)
    }
    family = min(lacking, key=lambda name: len(lacking[name]))
    boxed = "".join("□" if character in lacking[family] else character for character in latex)
    return boxed.replace(r"\text{", r"\mathdefault{"), family


def figure_texts(figure: Figure) -> list[str]:
    """All that is written in a figure."""
    return [text.get_text() for text in figure.findobj(Text)]


def font_notes(texts: Iterable[str]) -> list[str]:
    """A sentence on the characters that no installed font has, if there are any."""
    missing = "".join(character for character, family in _lenders(texts).items() if not family)
    return [
        f"No installed font has the characters {quoted(missing)}, so figures show boxes for them. "
        "Install a font that does, such as one of the Noto family, and repeat the command."
    ] * bool(missing)


def _lenders(texts: Iterable[str]) -> dict[str, str | None]:
    """For each character that the usual font lacks, the family of the first that has it."""
    usual = _family_characters(_HOUSE_FONT)
    lacking = [c for c in dict.fromkeys("".join(texts)) if c.isprintable() and ord(c) not in usual]
    return {character: _lender(character) for character in lacking}


@cache
def _lender(character: str) -> str | None:
    return next((f.name for f in _installed() if ord(character) in _characters(f.fname)), None)


@cache
def _installed() -> list[FontEntry]:
    """Upright fonts, those most like the usual one first."""
    # matplotlib's own list is as old as its first import on this machine.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    # Last Resort has a box for every character.
    fonts = [f for f in fontManager.ttflist if f.style == "normal" and "Resort" not in f.name]
    return sorted(fonts, key=lambda f: (f.weight != 400, "Sans" not in f.name, f.name, f.fname))


def _family_characters(family: str) -> frozenset[int]:
    return _characters(font_manager.findfont(font_manager.FontProperties(family=[family])))


@cache
def _characters(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):
        return frozenset(font_manager.get_font(path).get_charmap())
    return frozenset()
