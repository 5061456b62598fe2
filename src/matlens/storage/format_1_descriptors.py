"""The descriptors that format 1 implied by position. Nothing here may ever change."""

from collections.abc import Iterable, Sequence

_STATISTICS = """
mean {}; spread of {}; lowest {}; highest {}; range of {}; {} of the main element;
{} of the most electronegative element; {} of the least electronegative element
"""
_ELEMENTS = """
H; He; Li; Be; B; C; N; O; F; Ne; Na; Mg; Al; Si; P; S; Cl; Ar; K; Ca; Sc; Ti; V; Cr; Mn; Fe; Co;
Ni; Cu; Zn; Ga; Ge; As; Se; Br; Kr; Rb; Sr; Y; Zr; Nb; Mo; Tc; Ru; Rh; Pd; Ag; Cd; In; Sn; Sb; Te;
I; Xe; Cs; Ba; La; Ce; Pr; Nd; Pm; Sm; Eu; Gd; Tb; Dy; Ho; Er; Tm; Yb; Lu; Hf; Ta; W; Re; Os; Ir;
Pt; Au; Hg; Tl; Pb; Bi; Po; At; Rn; Fr; Ra; Ac; Th; Pa; U; Np; Pu; Am; Cm; Bk; Cf; Es; Fm; Md; No;
Lr
"""
_FOR_EVERY_FORMULA = """
mean absolute oxidation number; spread of absolute oxidation number; highest oxidation number;
lowest oxidation number; charge imbalance; size of charge imbalance; rarity of oxidation states;
mixed valence; anion fraction; anion electronegativity; charge-weighted cation electronegativity;
anion–cation electronegativity gap; mean cation radius; spread of cation radius;
small cations per anion; number of elements; mixing entropy; atomic size mismatch;
largest atom fraction; smallest atom fraction; range of atom fractions; atoms per formula unit;
odd electron count; valence electrons per formula unit; electrons beyond whole octets;
valence electron concentration; octet electrons per atom; octet electrons per anion;
octet electrons per p-block atom; valence electrons per p-block atom;
valence electrons per d-block atom; transition metal fraction; transition metal oxidation number;
d electrons per transition metal ion; open d shell fraction; odd d shell fraction;
unpaired d electrons per atom; open f shell fraction; electrons left on cations per atom;
lone-pair electrons per atom; atomic HOMO energy; atomic LUMO energy; atomic HOMO–LUMO gap;
atomic HOMO angular momentum; atomic LUMO angular momentum; atomic HOMO filling;
atomic HOMO electrons per atom; atomic HOMO holes per atom; alkali metal fraction;
alkaline earth fraction; rare earth and actinide fraction; early transition metal fraction;
late transition metal fraction; coinage metal fraction; zinc group fraction; boron group fraction;
carbon group fraction; pnictogen fraction; chalcogen fraction; halogen fraction;
metallic size mismatch; skew of metallic radius; largest over smallest metallic radius;
fraction of the largest atom; fraction of the smallest atom
"""
_OF_A_SECOND = """
fraction; electronegativity; group; period; ionisation energy; covalent radius; Mendeleev number;
melting point
"""
_FOR_A_HOST = """
ligand electronegativity; sum of atomic number; sum of atomic mass; sum of atomic radius;
sum of electronegativity; sum of last-subshell electrons; sum of ionisation energy;
highest last-subshell electrons; lowest last-subshell electrons; range of last-subshell electrons;
range over sum of electronegativity; range over sum of atomic radius;
last-subshell electrons per radius; mass per proton; mean ionic radius; s electrons per atom;
p electrons per atom; d electrons per atom; f electrons per atom; large cations per anion;
largest cation radius; radius of large cations; charge of large cations;
electronegativity of large cations; radius of small cations; charge of small cations;
electronegativity of small cations
"""
_FOR_EACH_DOPANT = """
{} radius; {} atomic number; {} electronegativity; {} 4f electrons; {} is a d–f emitter;
{} is an f–f emitter; {} site radius; {} site charge; {} site electronegativity; {} site fraction;
{}–site radius mismatch; {}–site charge mismatch; host ionic radius nearest the {}'s
"""


def descriptor_names(
    properties: Sequence[str], atomic_numbers: Iterable[int], dopants: int
) -> tuple[str, ...]:
    """In the order of a format 1 model's columns."""
    symbols = _split(_ELEMENTS)
    seconds = ("second most abundant", "second most electronegative")
    roles = ["dopant", "co-dopant", *(f"dopant {slot + 1}" for slot in range(2, dopants))]
    return (
        *(pattern.format(name) for pattern in _split(_STATISTICS) for name in properties),
        *(f"atom fraction of {symbols[z - 1]}" for z in atomic_numbers),
        *_split(_FOR_EVERY_FORMULA),
        *(f"{of} of the {which} element" for which in seconds for of in _split(_OF_A_SECOND)),
        *(_split(_FOR_A_HOST) if dopants else ()),
        *(pattern.format(role) for role in roles[:dopants] for pattern in _split(_FOR_EACH_DOPANT)),
    )


def statistic_names(element_property: str) -> list[str]:
    """The descriptors that summarise one property."""
    return [pattern.format(element_property) for pattern in _split(_STATISTICS)]


def _split(names: str) -> list[str]:
    return [name.strip() for name in names.split(";")]
