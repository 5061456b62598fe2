"""Descriptors that count electrons: they tell a metal from an insulator better than averages do."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.descriptors.ions import Ions, row_sums, weighted_mean
from matlens.chemistry.elements import SHELL_CAPACITY
from matlens.chemistry.rounding import LARGEST_UNIT, stray_electrons
from matlens.compiling import compiled

# A count per atom of some kind is zero where such atoms are only a trace: under 2%, less rounding.
_LEAST_SHARE = 0.0199


def electron_descriptors(materials: Materials) -> Columns:
    """Electron counts per atom and per formula unit, open shells and rigid bands."""
    ions, atoms = materials.ions, materials.formula_units[1]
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
    columns = {
        Descriptor(
            "atoms per formula unit",
            "The fewest atoms that make every amount whole, at most 200.",
            unfamiliar=True,
        ): atoms,
        Descriptor(
            "odd electron count",
            "1 if a formula unit has an odd number of electrons; 0.5 in a solid solution.",
        ): np.where(whole, odd, 0.5),
        Descriptor(
            "valence electrons per formula unit",
            "The valence electron concentration times the atoms per formula unit.",
            unfamiliar=True,
        ): (bonding * atoms).round(),
        Descriptor(
            "electrons beyond whole octets",
            "A formula unit's octet electrons modulo 8; 3.5 in a solid solution.",
        ): np.where(whole, (octet * atoms).round() % 8, 3.5),
        Descriptor(
            "valence electron concentration",
            "VEC: the mean over all atoms of the group number, less 10 from group 13 on.",
        ): bonding,
        Descriptor(
            "octet electrons per atom",
            "The mean over all atoms of the group number, less 10 from group 11 on.",
        ): octet,
    }
    for kind, share in (("anion", anions), ("p-block atom", p_block)):
        text = f"Electrons, by group number less 10 from group 11 on, per {kind}."
        columns[Descriptor(f"octet electrons per {kind}", text)] = octet / share
    for block, groups, share in (("p", "13 to 18", p_block), ("d", "4 to 12", d_block)):
        text = f"VEC over the atom fraction of groups {groups}."
        columns[Descriptor(f"valence electrons per {block}-block atom", text)] = bonding / share
    return columns


def _open_shells(ions: Ions) -> Columns:
    fractions, states, group = ions.fractions, ions.states, ions.of("group")
    open_f = ions.of("valence f holes") > 0
    metals = fractions * ((group >= 3) & (group <= 11) & ~open_f)
    d = np.clip(group - states, 0, 10).round(9)
    kept = fractions * np.maximum(group - 10 * (group >= 11) - states, 0) * (states >= 0)
    ions_with = "The atom fraction of transition metal ions with"
    return {
        Descriptor(
            "transition metal fraction",
            "The atom fraction of groups 3 to 11, without open f shells.",
        ): row_sums(metals),
        Descriptor(
            "transition metal oxidation number",
            "The transition metals' mean charge.",
            statistic="mean",
        ): weighted_mean(states, metals),
        Descriptor(
            "d electrons per transition metal ion",
            "The transition metals' mean group number less oxidation number.",
            statistic="mean",
        ): weighted_mean(d, metals),
        Descriptor("open d shell fraction", f"{ions_with} a partly filled d shell."): row_sums(
            metals * ((d > 0.01) & (d < 9.99))
        ),
        Descriptor("odd d shell fraction", f"{ions_with} an odd number of d electrons."): row_sums(
            metals * abs(d - 2 * (d / 2).round())
        ),
        Descriptor(
            "unpaired d electrons per atom",
            "The unpaired d electrons of high-spin transition metal ions, per atom.",
        ): row_sums(metals * np.minimum(d, 10 - d)),
        Descriptor(
            "open f shell fraction", "The atom fraction of elements with a partly filled f shell."
        ): row_sums(fractions * open_f),
        Descriptor(
            "electrons left on cations per atom",
            "The octet electrons that cations and neutral atoms keep, per atom.",
        ): row_sums(kept),
        Descriptor(
            "lone-pair electrons per atom",
            "The valence electrons that p-block cations keep, per atom.",
        ): row_sums(kept * ((group >= 13) & (states > 0))),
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
    highest = "the highest occupied atomic level"
    return {
        Descriptor(
            "atomic HOMO energy",
            "The highest level reached when valence electrons fill the free atoms' subshells.",
            "eV",
        ): homo,
        Descriptor(
            "atomic LUMO energy",
            "The lowest of the free atoms' occupied subshells that then has room.",
            "eV",
        ): lumo,
        Descriptor("atomic HOMO–LUMO gap", "The atomic LUMO less the HOMO.", "eV"): lumo - homo,
        **{
            Descriptor(
                f"atomic {level} angular momentum",
                f"The atomic {level}'s kind: 0 for s, 1 for p, 2 for d, 3 for f.",
                unfamiliar=True,
            ): shell
            for level, shell in (("HOMO", homo_shell), ("LUMO", lumo_shell))
        },
        Descriptor("atomic HOMO filling", f"The share of {highest} that is filled."): filled
        / np.maximum(filled + empty, 1e-300),
        Descriptor("atomic HOMO electrons per atom", f"Electrons in {highest}, per atom."): filled,
        Descriptor(
            "atomic HOMO holes per atom", f"The room left in {highest}, per atom.", unfamiliar=True
        ): empty,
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
