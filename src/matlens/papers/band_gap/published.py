"""Names and figures from Lee and Miyamoto, arXiv:2503.04492. Errors are in eV."""

# The data's headers, and the paper's symbols in words.
NAMES = {
    "gap_pbe": "PBE gap",
    "gap_mbj": "mBJ gap",
    "vol": "V",
    "cohesive": "cohesive energy",
    "valence": "mean |n|",
    "number": "mean Z",
    "period": "mean p",
    "mass": "mean m",
    "vdw": "mean r",
    "EN": "mean χ",
    "EA": "mean I",
    "valence_std": "σ(|n|)",
    "number_std": "σ(Z)",
    "period_std": "σ(p)",
    "mass_std": "σ(m)",
    "vdw_std": "σ(r)",
    "EN_std": "σ(χ)",
    "EA_std": "σ(I)",
}
LEGEND = (
    "V is the volume per atom. Means and spreads σ are over a compound's atoms: oxidation number "
    "|n|, atomic number Z, period p, mass m, radius r, electronegativity χ, ionisation energy I."
)

# Table S3: the feature, the RMSE without it, and the largest VIF. The last is put back.
ELIMINATION = [
    ("mean m", 0.252, 448),
    ("σ(Z)", 0.246, 78.1),
    ("mBJ gap", 0.255, 74.7),
    ("mean p", 0.263, 17.2),
    ("mean I", 0.251, 16.8),
    ("σ(I)", 0.258, 8.1),
    ("V", 0.255, 7.9),
    ("σ(χ)", 0.289, 4.9),
]
FIVE = ["PBE gap", "σ(χ)", "mean χ", "mean |n|", "σ(p)"]
FIVE_SIGNS = [1, 1, 1, -1, -1]

# Table S4: by the number of features, the RMSE in domain and out of domain.
ERRORS = {
    2: (0.453, 0.483),
    3: (0.312, 0.486),
    4: (0.289, 0.427),
    5: (0.254, 0.348),
    6: (0.259, 0.354),
    7: (0.260, 0.335),
    8: (0.266, 0.398),
    9: (0.253, 0.483),
    10: (0.254, 0.473),
    11: (0.255, 0.457),
    18: (0.247, 0.460),
}
# 99% intervals of the out-of-domain RMSE less that of all 18 features.
INTERVALS = {5: (-0.147, -0.075), 6: (-0.145, -0.068), 7: (-0.157, -0.092)}
# Of the eleven features left when a tie drops the less relevant, or the higher VIF.
ERRORS_BY_TIE_RULE = (0.255, 0.252)
# Of the features of Jihad et al., in domain and out of domain.
JIHAD_ERRORS = (0.299, 0.369)
