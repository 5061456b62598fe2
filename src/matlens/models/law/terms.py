"""A law's terms: products of factors, each a tree over named quantities raised to a power."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from matlens.symbolic.expressions import Tree, join, prefix, substitute

Factor: TypeAlias = tuple[Tree, float]
Term: TypeAlias = tuple[Factor, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Constant:
    """A fitted number inside a term, and the range within which the term keeps its sense."""

    value: float
    low: float
    high: float


def product(factors: Iterable[Factor]) -> Term:
    """The term with these factors, in the one spelling that equal products share."""
    powers: dict[Tree, float] = {}
    for base, power in factors:
        powers[base] = powers.get(base, 0.0) + power
    return tuple(sorted(((b, p) for b, p in powers.items() if p), key=_spelling))


@lru_cache(8192)
def _spelling(factor: Factor) -> tuple[bool, bool, str]:
    return factor[1] < 0, isinstance(factor[0], tuple), repr(factor[0])


def raised(term: Term, power: float) -> Term:
    """A term to a power."""
    return product((base, own * power) for base, own in term)


def as_tree(term: Term) -> Tree:
    """A term as it is written: one fraction, with any power that all factors share outside it."""
    shared, *others = {abs(power) for _, power in term}
    if len(term) > 1 and shared != 1 and not others and term[0][1] > 0:
        return _power(as_tree(raised(term, 1 / shared)), shared)
    above = [(_power(base, power), 1) for base, power in term if power > 0]
    below = [(_power(base, -power), 1) for base, power in term if power < 0]
    top = join(above, "*", "/") if above else 1.0
    return ("/", top, join(below, "*", "/")) if below else top


def _power(base: Tree, power: float) -> Tree:
    return base if power == 1 else ("sqrt", base) if power == 0.5 else ("^", power, base)


def is_function(base: Tree) -> bool:
    """Whether a factor is more than a quantity, its size, or a sum or difference of two."""
    match base:
        case str() | ("abs", str()) | ("+" | "-", str() | float(), str()):
            return False
    return True


def argument(term: Term) -> Tree | None:
    """The plain product or ratio of which a term is a power. A function takes nothing else."""
    if len({abs(power) for _, power in term}) > 1 or any(is_function(base) for base, _ in term):
        return None
    return as_tree(product((base, power / term[0][1]) for base, power in term))


def constants_in(tree: Tree) -> list[Constant]:
    """The distinct fitted numbers in a tree."""
    nodes: tuple[object, ...] = prefix(tree)
    return [node for node in dict.fromkeys(nodes) if isinstance(node, Constant)]


@lru_cache(8192)
def inner_constants(term: Term) -> tuple[Constant, ...]:
    """The distinct fitted numbers inside a term."""
    return tuple(dict.fromkeys(k for base, _ in term for k in constants_in(base)))


def with_constant(term: Term, old: Constant, new: Constant) -> Term:
    """The term with another value for one of its constants."""
    change: dict[Any, Any] = {old: new}
    return tuple((substitute(base, change), power) for base, power in term)


def count_constants(terms: Iterable[Term]) -> int:
    """The numbers that these terms need fitted: a coefficient each, and those inside."""
    return sum(1 + len(inner_constants(term)) for term in terms)
