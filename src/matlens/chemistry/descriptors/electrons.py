"""Descriptors that count electrons: they tell a metal from an insulator better than averages do."""

import numpy as np

from matlens.chemistry.descriptors.ions import Columns, Ions, row_sums, weighted_mean
from matlens.chemistry.elements import SHELL_CAPACITY
from matlens.chemistry.rounding import LARGEST_UNIT, stray_electrons
from matlens.compiling import compiled

# A count per atom of some kind is zero where such atoms are only a trace: under 2%, less rounding.
_LEAST_SHARE = 0.0199


def electron_descriptors(ions: Ions, atoms: np.ndarray) -> Columns:
    """Electron counts per atom and per formula unit of ``atoms``, open shells and rigid bands."""
    return _counts(ions, atoms) | _open_shells(ions) | _frontier_orbitals(ions)


def _counts(ions: Ions, atoms: np.ndarray) -> Columns:
    fractions, group = ions.fractions, ions.of("group")
    # A filled d shell is left out from group 13 on, and for the octet count from group 11 on.
    bonding = row_sums(fractions * (group - 10 * (group >= 13)))
    octet = row_sums(fractions * (group - 10 * (group >= 11)))
    odd = (row_sums(fractions * ions.elements) * atoms).round() % 2
    anions, p_block, d_block = (
        np.where((share := row_sums(fractions * chosen)) >= _LEAST_SHARE, share, np.inf)
        for chosen in (ions.states < 0, group >= 13, (group > 3) & (group < 13))
    )
    whole = atoms < LARGEST_UNIT
    return {
        ("atoms per formula unit", ""): atoms,
        ("odd electron count", ""): np.where(whole, odd, 0.5),
        ("valence electrons per formula unit", ""): (bonding * atoms).round(),
        ("electrons beyond whole octets", ""): np.where(whole, (octet * atoms).round() % 8, 3.5),
        ("valence electron concentration", ""): bonding,
        ("octet electrons per atom", ""): octet,
        ("octet electrons per anion", ""): octet / anions,
        ("octet electrons per p-block atom", ""): octet / p_block,
        ("valence electrons per p-block atom", ""): bonding / p_block,
        ("valence electrons per d-block atom", ""): bonding / d_block,
    }


def _open_shells(ions: Ions) -> Columns:
    fractions, states, group = ions.fractions, ions.states, ions.of("group")
    open_f = ions.of("valence f holes") > 0
    metals = fractions * ((group >= 3) & (group <= 11) & ~open_f)
    d = np.clip(group - states, 0, 10).round(9)
    kept = fractions * np.maximum(group - 10 * (group >= 11) - states, 0) * (states >= 0)
    return {
        ("transition metal fraction", ""): row_sums(metals),
        ("transition metal oxidation number", ""): weighted_mean(states, metals),
        ("d electrons per transition metal ion", ""): weighted_mean(d, metals),
        ("open d shell fraction", ""): row_sums(metals * ((d > 0.01) & (d < 9.99))),
        ("odd d shell fraction", ""): row_sums(metals * abs(d - 2 * (d / 2).round())),
        ("unpaired d electrons per atom", ""): row_sums(metals * np.minimum(d, 10 - d)),
        ("open f shell fraction", ""): row_sums(fractions * open_f),
        ("electrons left on cations per atom", ""): row_sums(kept),
        ("lone-pair electrons per atom", ""): row_sums(kept * ((group >= 13) & (states > 0))),
    }


def _frontier_orbitals(ions: Ions) -> Columns:
    levels, electrons = (
        np.column_stack([ions.table.column(f"valence {shell} {what}") for shell in SHELL_CAPACITY])
        for what in ("level", "electrons")
    )
    capacity = np.array([*SHELL_CAPACITY.values()], float)
    homo, lumo, homo_shell, lumo_shell, filled, empty = _fill_levels(
        ions.elements, ions.fractions, levels, electrons, capacity
    )
    return {
        ("atomic HOMO energy", "eV"): homo,
        ("atomic LUMO energy", "eV"): lumo,
        ("atomic HOMO–LUMO gap", "eV"): lumo - homo,
        ("atomic HOMO angular momentum", ""): homo_shell,
        ("atomic LUMO angular momentum", ""): lumo_shell,
        ("atomic HOMO filling", ""): filled / np.maximum(filled + empty, 1e-300),
        ("atomic HOMO electrons per atom", ""): filled,
        ("atomic HOMO holes per atom", ""): empty,
    }


@compiled()
def _fill_levels(
    elements: np.ndarray,
    fractions: np.ndarray,
    levels: np.ndarray,
    electrons: np.ndarray,
    capacity: np.ndarray,
) -> np.ndarray:
    """Pour all valence electrons into the free atoms' occupied subshells, lowest first.

    Returns, as (6, rows): the energies of the highest occupied level and of the lowest with room,
    their angular momenta, and the former's electrons and holes per atom.
    """
    found = np.zeros((6, len(elements)))
    energies = np.empty(elements.shape[1] * len(capacity))
    rooms, shells = np.empty(len(energies)), np.empty(len(energies))
    for row in range(len(elements)):
        count, left = 0, 0.0
        for slot in range(elements.shape[1]):
            z, share = elements[row, slot], fractions[row, slot]
            for shell in range(len(capacity) if z else 0):
                if electrons[z, shell] > 0:
                    left += share * electrons[z, shell]
                    at = count
                    while at and energies[at - 1] > levels[z, shell]:
                        energies[at], rooms[at] = energies[at - 1], rooms[at - 1]
                        shells[at] = shells[at - 1]
                        at -= 1
                    energies[at], rooms[at] = levels[z, shell], share * capacity[shell]
                    shells[at] = shell
                    count += 1
        if count == 0:
            continue
        homo, stray = 0, stray_electrons(fractions[row])
        while homo < count - 1 and left > rooms[homo] + stray:
            left -= rooms[homo]
            homo += 1
        full = left > rooms[homo] - stray
        lumo = min(homo + full, count - 1)
        found[0, row], found[1, row] = energies[homo], energies[lumo]
        found[2, row], found[3, row] = shells[homo], shells[lumo]
        found[4, row], found[5, row] = left, 0.0 if full else rooms[homo] - left
    return found
