"""The public data sets that matlens knows by name. Listing them imports nothing heavy."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matlens.errors import MatlensError, quoted

if TYPE_CHECKING:
    import pandas as pd

BUNDLED = Path(__file__).parent / "bundled"
_MATBENCH = "MatBench v0.1: Dunn et al., npj Comput. Mater. 6, 138 (2020); MIT licence"
_GITHUB = "https://raw.githubusercontent.com"
_DFT_COLUMNS = ("gap_pbe", "gap_mbj", "vol", "cohesive")
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Dataset:
    """A table that knows its own columns.

    ``url`` is empty for a bundled ``file``. ``options`` are further keywords of a study.
    """

    name: str
    description: str
    credit: str
    rows: int
    target: str
    unit: str
    formula: str | None
    file: str
    url: str = ""
    sha256: str = ""
    features: tuple[str, ...] = ()
    dopant: str | None = None
    dopant_charge: str | None = None
    dopant_amount: str | None = None
    options: dict[str, Any] = field(default_factory=dict)


def _matbench(name: str, about: str, rows: int, target: str, unit: str, sha256: str) -> Dataset:
    file = f"matbench_{name.replace('-', '_')}.json.gz"
    url = f"https://ml.materialsproject.org/projects/{file}"
    return Dataset(name, about, _MATBENCH, rows, target, unit, "composition", file, url, sha256)


def _mpea(name: str, about: str, rows: int, target: str, unit: str, *features: str) -> Dataset:
    credit = "Citrine Informatics: Borg et al., Sci. Data 7, 430 (2020); Apache-2.0"
    about = f"{about} of multi-principal element alloys"
    return Dataset(
        name, about, credit, rows, target, unit, "formula", _MPEA_FILE, features=features
    )


_MPEA_FILE = "mpea.csv"
_TESTED = ("processing", "test", "temperature (°C)")
_GW_FILE = "GWgap_predictor_data_PRB_93_115104_2016.csv"
_IPOP_FILE = "Inorganic_Phosphor_Optical_Properties_DB_20230908_IPOP_ver3.csv"
_ALL = (
    _mpea("example-hardness", "Measured hardness", 515, "hardness (HV)", "HV", "processing"),
    _mpea("example-phase", "Phases (BCC, FCC or other)", 774, "phase", "", "processing"),
    _mpea("example-strength", "Yield strength", 1021, "yield strength (MPa)", "MPa", *_TESTED),
    _mpea("example-elongation", "Elongation", 608, "elongation (%)", "%", *_TESTED),
    _mpea("example-density", "Measured density", 58, "density (g/cm³)", "g/cm³"),
    _mpea("example-mpea", "All five properties", 1545, "hardness (HV)", "HV", "processing"),
    Dataset(
        "example",
        "G0W0 band gaps of real compounds, with four DFT columns",
        "Lee and Miyamoto, arXiv:2503.04492, Tables S1 and S2",
        rows=40,
        target="gap_g0w0",
        unit="eV",
        formula="formula",
        file="gw_ood40.csv",
        features=_DFT_COLUMNS,
    ),
    Dataset(
        "example-alloys",
        "Direct gaps of III–V alloys, computed from bowing parameters, not measured",
        "Parameters of Vurgaftman, Meyer and Ram-Mohan, J. Appl. Phys. 89, 5815 (2001)",
        rows=171,
        target="computed direct gap (eV)",
        unit="eV",
        formula="formula",
        file="iii_v_gaps.csv",
    ),
    Dataset(
        "band-gaps",
        "G0W0 band gaps with 18 numeric inputs and no formulas",
        "Lee, Seko, Shitara, Nakayama and Tanaka, Phys. Rev. B 93, 115104 (2016); CC BY 4.0",
        rows=270,
        target="gap_g0w0",
        unit="eV",
        formula=None,
        file=_GW_FILE,
        url=f"{_GITHUB}/JoohwiLEE/GWgap_predictor_data/"
        f"bddc8b1ca874cd8d34c97ee33b85e385b2af7494/{_GW_FILE}",
        sha256="c21b7e2c668695f40eba019e48708072124a086d67d562383ce87f447c3d8e19",
        options={"all_columns": True},
    ),
    _matbench(
        "expt-gap",
        "Measured band gaps",
        rows=4604,
        target="gap expt",
        unit="eV",
        sha256="783e7d1461eb83b00b2f2942da4b95fda5e58a0d1ae26b581c24cf8a82ca75b2",
    ),
    _matbench(
        "expt-is-metal",
        "Whether a compound is a metal, by experiment",
        rows=4921,
        target="is_metal",
        unit="",
        sha256="8f2a4f9bacdcbc5c2c73615629ee7986f09d39bed40ba7db52b61b2889730887",
    ),
    _matbench(
        "glass",
        "Whether an alloy forms a metallic glass",
        rows=5680,
        target="gfa",
        unit="",
        sha256="36beb654e2a463ee2a6572105bea0ca2961eee7c7b26a25377bff2c3b338e53a",
    ),
    _matbench(
        "steels",
        "Yield strengths of steels",
        rows=312,
        target="yield strength",
        unit="MPa",
        sha256="473bc4957b2ea5e6465aef84bc29bb48ac34db27d69ea4ec5f508745c6fae252",
    ),
    Dataset(
        "phosphors",
        "Emission peaks of singly doped phosphors",
        "The IPOP database, version 3, Korea Research Institute of Chemical Technology",
        rows=2327,
        target="Emission max. (nm)",
        unit="nm",
        formula="Host",
        file=_IPOP_FILE,
        url=f"{_GITHUB}/KRICT-DATA/IPOP-dataset-ver-3.0/"
        f"d4c9b61a5335c907e1708d5f70f3541fad3ec4b0/{_IPOP_FILE}",
        sha256="9ebbee222e7b21faac0919761fbc8ee76c304c8ae3c8c89f0ab384a3d53b2924",
        features=("Excitation source (nm)", "Temp. (K)"),
        dopant="1st dopant",
        dopant_charge="1st dopant valency",
        dopant_amount="1st doping concentration",
    ),
)
DATASETS = {dataset.name: dataset for dataset in _ALL}


def find_dataset(name: str) -> Dataset | None:
    """The data set of that name, also when spelled expt_gap or matbench_expt_gap."""
    return DATASETS.get(name.strip().casefold().replace("_", "-").removeprefix("matbench-"))


def load_dataset(name: str) -> tuple["pd.DataFrame", Dataset]:
    """A data set's table, in its publisher's order, and what is known of it.

    It is bundled, or read from the folder MATLENS_DATA, or downloaded once and checked.
    """
    from matlens.tables.datasets.bowing import alloy_gaps
    from matlens.tables.reading.reader import read_table

    dataset = find_dataset(name)
    if dataset is None:
        raise MatlensError(
            f"There is no data set {quoted(name)}. Choose from {', '.join(DATASETS)}."
        )
    frame = read_table(dataset_path(dataset))
    if dataset.name == "example":
        frame = frame[["formula", *_DFT_COLUMNS, dataset.target]]
    elif dataset.name == "example-alloys":
        frame = alloy_gaps().set_axis(["formula", dataset.target], axis=1)
    elif dataset.file == _MPEA_FILE and dataset.name != "example-mpea":
        # The table repeats an alloy's hardness, phase and density beside each of its tests.
        frame = frame[["formula", *dataset.features, dataset.target]]
        frame = frame.dropna(subset=dataset.target).drop_duplicates(ignore_index=True)
    return _singly_doped(frame) if dataset.name == "phosphors" else frame, dataset


def dataset_path(dataset: Dataset) -> Path:
    """The data set's file on this machine, downloading it if need be."""
    if not dataset.url:
        return BUNDLED / dataset.file
    folder = os.environ.get("MATLENS_DATA")
    # The user's own copy may have been saved again, so its bytes are not checked.
    if folder and (path := Path(folder).expanduser() / dataset.file).is_file():
        return path
    import pooch

    try:
        return Path(
            pooch.retrieve(
                dataset.url,
                f"sha256:{dataset.sha256}",
                fname=dataset.file,
                path=pooch.os_cache("matlens"),
                downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS),
            )
        )
    except (OSError, ValueError) as error:
        wrong_hash = "hash" in str(error)
        cause = "its SHA-256 hash is not the published one" if wrong_hash else type(error).__name__
        raise MatlensError(
            f"The data set {dataset.name} could not be downloaded ({cause}). Fetch {dataset.url} "
            f"another way, put it in a folder as {dataset.file}, and set the environment variable "
            "MATLENS_DATA to that folder."
        ) from None


def _singly_doped(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The phosphor paper's rows: one dopant, a measured emission, and no repeats."""
    emission = "Emission max. (nm)"
    single = frame["1st dopant"].notna() & frame["2nd dopant"].isna() & frame[emission].notna()
    same = ["Inorganic phosphor", emission, "Excitation source (nm)", "Temp. (K)", "Reference"]
    return frame[single].drop_duplicates(same).reset_index(drop=True)
