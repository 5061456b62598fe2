"""Saying what a screen did with its candidates."""

from collections import Counter

from matlens.planning.judging import Judge
from matlens.spelling import option
from matlens.validation.splits import sample_rows
from matlens.wording import counted

_ROWS_FOR_REASON = 200
_REASONS = ("unreadable", "filtered", "outside", "out of range", "far leaders")


def tally_sentences(judge: Judge, tally: Counter[str], top: int) -> list[str]:
    """How many were listed, how many were set aside and why, and why a list is short of ``top``."""
    size, is_ranked = judge.candidates.size, bool(judge.goals)
    front = f" The Pareto front has {tally['front']:,}." if tally["front"] else ""
    sentences = [f"Screened {counted(size, 'candidate')} and listed {tally['listed']:,}.{front}"]
    if tally["unreadable"]:
        fate = "screen without a goal to see why" if is_ranked else "the note says why"
        sentences.append(f"{tally['unreadable']:,} could not be read; {fate}.")
    if tally["filtered"]:
        sentences.append(f"{tally['filtered']:,} failed the filters.")
    if is_ranked and not judge.extrapolate:
        sentences += _domain_sentences(judge, tally)
    elif tally["outside"]:
        sentences.append(f"{tally['outside']:,} fell outside the domain; the note says why.")
    if tally["out of range"]:
        sentences.append(f"{tally['out of range']:,} had a prediction outside the range.")
    eligible = size - sum(tally[reason] for reason in _REASONS)
    if is_ranked and not front and tally["listed"] < min(top, eligible):
        sentences.append(f"The rest repeat those listed, or are within {option('spacing')} of one.")
    return sentences


def _domain_sentences(judge: Judge, tally: Counter[str]) -> list[str]:
    outside = tally["outside"] + tally["far leaders"]
    text = f"Set aside {counted(outside, 'candidate')} outside the domain"
    if tally["leaders"]:
        text += (
            f" (only {tally['leaders']:,} leaders were checked for distance from the training data)"
        )
    if not outside:
        return [f"{text}."]
    reason = _commonest_reason(judge)
    example = f" A common reason: {reason}." if reason else ""
    return [f"{text}.{example} {option('extrapolate', True)} ranks them too."]


def _commonest_reason(judge: Judge) -> str:
    candidates = judge.candidates
    views, readable = candidates.encode(sample_rows(candidates.size, _ROWS_FOR_REASON))
    eligible = readable & judge.passes_filters(views)
    reasons = Counter(
        reason
        for model, view in zip(judge.models, views, strict=True)
        for note in model.domain.notes(view.take(eligible), model.unused)
        for reason in filter(None, note.split("; "))
    )
    return max(reasons, key=reasons.__getitem__, default="")
