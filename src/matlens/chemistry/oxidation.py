"""Oxidation states for any composition, in time that depends only on the number of elements.

The most electronegative elements are anions. The others start at their lowest state and climb
a redox series, the easiest step first, until the charges balance. The last step may be partial,
which gives mixed valence (Fe3O4) and handles fractional amounts. Each choice of anions is
tried and the least strained kept.
"""

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.rounding import stray_electrons
from matlens.chemistry.symbols import ATOMIC_NUMBERS, ELEMENT_SLOTS
from matlens.compiling import compiled
from matlens.storage.records import record

_ANIONS = {
    -1: "H F Cl Br I At",
    -2: "O S Se Te Po",
    -3: "B N P As Sb Bi",
    -4: "C Si Ge Sn",
}
_LOWEST_CATION = {
    1: "H Li Na K Rb Cs Fr Cu Ag Au Hg Tl In N Cl Br I At",
    2: "Be Mg Ca Sr Ba Ra Zn Cd Ti V Cr Mn Fe Co Ni Nb Mo W Ru Pd Pt C Ge Sn Pb S Eu Sm Yb Po "
    "O Kr Xe Rn No",
    3: "B Al Ga Sc Y Zr Ta Re Os Rh Ir P As Sb Bi La Ce Pr Nd Pm Gd Tb Dy Ho Er Tm Lu Ac U Np Pu "
    "Am Cm Bk Cf Es Fm Md Lr",
    4: "Si Hf Th Tc Se Te Pa",
}
# Each step up: the state reached, and its cost per electron. Below zero it is favoured.
_STEPS = {
    "Ti": {3: -0.9, 4: -0.6}, "Zr": {4: -0.95}, "V": {3: -0.7, 4: -0.2, 5: -0.05},
    "Nb": {4: -0.75, 5: -0.55}, "Ta": {5: -0.8}, "Cr": {3: -0.65, 6: 0.6},
    "Mo": {4: -0.6, 6: -0.15}, "W": {4: -0.7, 6: -0.3}, "Mn": {3: 0.3, 4: 0.4, 7: 1.1},
    "Tc": {7: 0.1}, "Re": {4: -0.5, 7: 0.02}, "Fe": {3: 0.04, 4: 0.95, 6: 1.4},
    "Ru": {4: -0.1, 5: 0.5, 8: 1.0}, "Os": {4: -0.3, 6: 0.35, 8: 0.6}, "Co": {3: 0.45, 4: 1.0},
    "Rh": {4: 0.55}, "Ir": {4: 0.03, 6: 0.65}, "Ni": {3: 0.8, 4: 1.2}, "Pd": {4: 0.85},
    "Pt": {4: 0.25}, "Cu": {2: 0.08, 3: 1.05}, "Ag": {3: 1.3}, "Au": {3: 0.5}, "Hg": {2: -0.03},
    "In": {3: -0.5}, "Tl": {3: 0.55}, "C": {4: -0.85}, "Ge": {4: -0.5}, "Sn": {4: -0.08},
    "Pb": {4: 0.7}, "N": {3: -0.3, 5: -0.04}, "P": {5: -0.8}, "As": {5: -0.06}, "Sb": {5: 0.06},
    "Bi": {5: 0.9}, "S": {4: -0.6, 6: -0.25}, "Se": {6: 0.5}, "Te": {6: 0.2}, "Po": {4: -0.1},
    "Cl": {5: -0.1, 7: 0.01}, "Br": {5: -0.1, 7: 0.9}, "I": {5: -0.2, 7: 0.6}, "Xe": {8: 0.5},
    "Ce": {4: 0.2}, "Pr": {4: 0.9}, "Tb": {4: 0.92}, "Eu": {3: -0.12}, "Sm": {3: -0.92},
    "Yb": {3: -0.62}, "Pa": {5: -0.5}, "U": {4: -0.7, 6: -0.07}, "Np": {4: -0.5, 6: 0.2},
    "Pu": {4: -0.1, 6: 0.5}, "Am": {4: 0.8},
}  # fmt: skip
_MOST_STEPS = 3
_IMBALANCE_COST = 3.0


@record("ladders")
class Ladders:
    """By atomic number: the anion's charge (or 0), the cation's rising states, each step's cost."""

    anion: np.ndarray
    states: np.ndarray
    costs: np.ndarray


def oxidation_ladders() -> Ladders:
    """The redox series of every element."""
    anion, states = np.zeros(ELEMENT_SLOTS), np.zeros((ELEMENT_SLOTS, _MOST_STEPS + 1))
    costs = np.full((ELEMENT_SLOTS, _MOST_STEPS + 1), np.inf)
    for table, charges in ((anion, _ANIONS), (states, _LOWEST_CATION)):
        for charge, symbols in charges.items():
            table[[ATOMIC_NUMBERS[symbol] for symbol in symbols.split()]] = charge
    for symbol, steps in _STEPS.items():
        for step, (state, cost) in enumerate(steps.items()):
            states[ATOMIC_NUMBERS[symbol], step + 1 :] = state
            costs[ATOMIC_NUMBERS[symbol], step] = cost
    return Ladders(anion, states, costs)


def oxidation_states(
    compositions: Compositions, ladders: Ladders, electronegativity: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Assign charges that sum to zero, to within rounding; all zero in a metal or an element.

    Returns
    -------
    states : array shaped like ``compositions.elements``
    imbalance : array (rows,)
        Charge per atom left over by ordinary states, positive when cations are in excess.
        The side in excess is scaled down to balance.
    strain : array (rows,)
        How far the states are from each element's favourite, per atom.
    """
    return _assign(
        compositions.elements,
        compositions.fractions,
        ladders.anion,
        ladders.states,
        ladders.costs,
        electronegativity,
    )


@compiled()
def _assign(
    elements: np.ndarray,
    fractions: np.ndarray,
    anion: np.ndarray,
    states: np.ndarray,
    costs: np.ndarray,
    electronegativity: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, width = elements.shape
    assigned, imbalances, strains = np.zeros((rows, width)), np.zeros(rows), np.zeros(rows)
    trial, rung = np.zeros(width), np.zeros(width, np.int64)
    for row in range(rows):
        present, shares = elements[row], fractions[row]
        least, cut = np.inf, np.inf
        # An element alone has nothing to take electrons from.
        while shares[0] < 1:
            previous, cut = cut, 0.0
            for z in present:
                if anion[z] < 0 and cut < electronegativity[z] < previous:
                    cut = electronegativity[z]
            if cut == 0.0:
                break
            strain = 0.0
            for slot, z in enumerate(present):
                is_anion = anion[z] < 0 and electronegativity[z] >= cut
                trial[slot] = anion[z] if is_anion else states[z, 0]
                rung[slot] = -1 if is_anion else 0
                # Halogens resist being cations, and metalloids being anions.
                misfit = (electronegativity[z] - 2.2) * (-1 if is_anion else 1)
                strain += shares[slot] * max(misfit, 0.0) * (anion[z] < 0)
            imbalance, climbed = _climb(present, shares, states, costs, trial, rung)
            total = strain + climbed + _IMBALANCE_COST * abs(imbalance)
            if total < least - 1e-9:
                least, imbalances[row], strains[row] = total, imbalance, strain + climbed
                excess = 0.0
                for slot in range(width):
                    excess += shares[slot] * trial[slot] * (trial[slot] * imbalance > 0)
                for slot in range(width):
                    shrink = 1 - imbalance / excess if trial[slot] * imbalance > 0 else 1.0
                    assigned[row, slot] = trial[slot] * shrink
    return assigned, imbalances, strains


@compiled()
def _climb(
    present: np.ndarray,
    shares: np.ndarray,
    states: np.ndarray,
    costs: np.ndarray,
    trial: np.ndarray,
    rung: np.ndarray,
) -> tuple[float, float]:
    """Oxidise the cations of ``trial`` towards neutrality. Returns the charge left, and strain."""
    charge, strain, stray = 0.0, 0.0, stray_electrons(shares)
    for slot, z in enumerate(present):
        charge += shares[slot] * trial[slot]
        for step in range(_MOST_STEPS):
            if rung[slot] == 0 and costs[z, step] < 0:
                strain -= shares[slot] * costs[z, step] * (states[z, step + 1] - states[z, step])
    while charge < -stray:
        easiest, cost = -1, np.inf
        for slot, z in enumerate(present):
            if rung[slot] >= 0 and costs[z, rung[slot]] < cost:
                easiest, cost = slot, costs[z, rung[slot]]
        if easiest < 0:
            break
        rung[easiest] += 1
        room = states[present[easiest], rung[easiest]] - trial[easiest]
        rise = room if charge + room * shares[easiest] <= stray else -charge / shares[easiest]
        trial[easiest] += rise
        charge += rise * shares[easiest]
        strain += rise * shares[easiest] * cost
    return (charge if abs(charge) > stray else 0.0), max(strain, 0.0)
