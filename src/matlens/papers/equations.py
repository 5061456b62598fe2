"""Composition-weighted symbolic regression: its Table 1, and its curves for III–V alloys."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from matlens.models.contract import Fit, Settings
from matlens.models.equation import EquationPredictor
from matlens.models.equation_fit import fit_equation
from matlens.models.equation_lessons import Labelled
from matlens.models.equation_stages import fit_one_mean
from matlens.models.model import predict_rows
from matlens.papers.reproduction import Comparison, Progress, Reproduction
from matlens.parallel import map_threads
from matlens.report.chart import GREEN, GREY, ORANGE, Chart, new_figure
from matlens.report.equation_charts import equation_charts
from matlens.chemistry.features import Feature
from matlens.tables.bowing import ternaries
from matlens.tables.datasets import load_dataset
from matlens.tables.inputs import make_samples
from matlens.tables.target import Target
from matlens.validation.scores import scores
from matlens.validation.splits import default_groups
