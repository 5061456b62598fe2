"""Made-up compositions near the training rows, for a teacher to label."""

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.symbols import ELEMENT_SLOTS
from matlens.tables.inputs.samples import equal_rows

# An element only replaces one whose fraction is like some that it has in the data.
_FRACTION_EDGES = (0.002, 0.02, 0.08, 0.25, 0.5)
_JITTER = 0.12
_SERIES_ROWS = 5
_SERIES_SWAP = 0.3
_SECOND_SWAP = 0.3
_REDRAWN = 0.25


def nearby_compositions(
    compositions: Compositions, similarity: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, Compositions]:
    """``count`` row numbers, and for each a composition near that row's.

    An element is swapped for a similar one, or else the amounts are moved towards those of another
    row with the same elements, and jittered. Some rows instead draw each element's amount from any
    row, so that a pupil also learns what lies between families. No new element appears.
    """
    rows = np.resize(rng.permutation(len(compositions)), count)
    elements, amounts = compositions.elements[rows], compositions.fractions[rows]
    systems = equal_rows(compositions.elements)
    # Where the data vary the amounts within a system, half of the new rows do the same.
    swapped = (np.bincount(systems)[systems[rows]] < _SERIES_ROWS) | (
        rng.random(count) < _SERIES_SWAP
    )
    odds = _swap_odds(compositions, similarity)
    for chosen in (swapped, swapped & (rng.random(count) < _SECOND_SWAP)):
        _swap(elements, amounts, np.flatnonzero(chosen), odds, rng)
    varied = (elements == compositions.elements[rows]).all(axis=1, keepdims=True)
    partners = compositions.fractions[_partners(systems, rows, rng)]
    blends = amounts + rng.uniform(0, 0.6, (count, 1)) * (partners - amounts)
    cells = np.arange(compositions.elements.size).reshape(compositions.elements.shape)[rows]
    redrawn = compositions.fractions.ravel()[_partners(compositions.elements.ravel(), cells, rng)]
    blends = np.where(rng.random((count, 1)) < _REDRAWN, redrawn, blends)
    blends *= np.exp(rng.normal(size=amounts.shape) * _jitter_sizes(compositions)[elements])
    return rows, Compositions.from_arrays(elements, np.where(varied, blends, amounts))


def _swap_odds(compositions: Compositions, similarity: np.ndarray) -> np.ndarray:
    """The cumulative chance of each replacement, by band of fraction and by element."""
    counts = np.zeros((len(_FRACTION_EDGES) + 1, ELEMENT_SLOTS))
    bands = np.digitize(compositions.fractions, _FRACTION_EDGES)
    np.add.at(counts, (bands, compositions.elements), compositions.elements > 0)
    guessed = similarity**10 * counts[:, None, :] ** 0.5
    guessed[:, *np.diag_indices(ELEMENT_SLOTS)] = 0
    guessed /= guessed.sum(axis=2, keepdims=True) + 1e-3
    odds = guessed + _substitutions(compositions) * similarity**2 * (counts[:, None] > 0)
    # An element stays where nothing can replace it.
    odds[:, *np.diag_indices(ELEMENT_SLOTS)] = 1e-3
    cumulative = odds.cumsum(axis=2)
    return np.asarray(cumulative / cumulative[:, :, -1:])


def _substitutions(compositions: Compositions) -> np.ndarray:
    """How often two elements stand in rows that are otherwise the same.

    Swaps that the data show tend to keep charges balanced, so the teacher knows such compounds.
    """
    from scipy.sparse import csr_array

    rows, places = np.nonzero(compositions.elements)
    rest = (2.0 * compositions.elements + compositions.fractions.round(2))[rows]
    rest[np.arange(len(rows)), places] = 0
    frames = equal_rows(np.sort(rest, axis=1))
    pairs = np.unique(frames * ELEMENT_SLOTS + compositions.elements[rows, places])
    frames, elements = np.divmod(pairs, ELEMENT_SLOTS)
    # A frame that takes any element says less about each pair.
    weights = np.maximum(np.bincount(frames)[frames] - 1, 1) ** -0.25
    table = csr_array((weights, (frames, elements)), shape=(frames.max() + 1, ELEMENT_SLOTS))
    return np.asarray((table.T @ table).toarray())


def _swap(
    elements: np.ndarray,
    amounts: np.ndarray,
    rows: np.ndarray,
    odds: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Replace one element in each of ``rows``, unless its replacement is there already."""
    places = rng.integers((elements[rows] > 0).sum(axis=1))
    bands = np.digitize(amounts[rows, places], _FRACTION_EDGES)
    cases = bands * ELEMENT_SLOTS + elements[rows, places]
    ladder = (
        odds.reshape(-1, ELEMENT_SLOTS) + np.arange(odds.size // ELEMENT_SLOTS)[:, None]
    ).ravel()
    drawn = np.searchsorted(ladder, cases + rng.uniform(1e-9, 1 - 1e-9, len(rows))) % ELEMENT_SLOTS
    new = (elements[rows] != drawn[:, None]).all(axis=1)
    elements[rows[new], places[new]] = drawn[new]


def _partners(kinds: np.ndarray, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each of ``places``, a random place of the same kind; itself if there is no other."""
    sizes = np.bincount(kinds)
    starts = np.cumsum(sizes) - sizes
    own = kinds[places]
    return np.asarray(np.argsort(kinds, kind="stable")[starts[own] + rng.integers(sizes[own])])


def _jitter_sizes(compositions: Compositions) -> np.ndarray:
    """Each element's relative jitter: small for one that hardly varies, like iron in steels."""
    present = compositions.elements > 0
    elements, logarithms = compositions.elements[present], np.log(compositions.fractions[present])
    counts = compositions.element_counts().clip(1)
    means = np.bincount(elements, logarithms, ELEMENT_SLOTS) / counts
    variances = np.bincount(elements, (logarithms - means[elements]) ** 2, ELEMENT_SLOTS) / counts
    return np.asarray(np.minimum(_JITTER, 0.5 * np.sqrt(variances)))
