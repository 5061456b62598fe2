import matplotlib as mpl
import pandas as pd

from matlens.report.chart import Chart
from matlens.report.page import render
from matlens.report.validation_charts import parity_figure


def test_a_users_matplotlibrc_changes_no_saved_figure():
    data = pd.DataFrame({"measured": [1.0, 2.0, 3.0], "compact": [1.1, 1.8, 3.2]})
    chart = Chart("parity", "", "", data, lambda data: parity_figure(data, r"gap_% \input{x}"))
    expected = render(chart)
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        assert render(chart) == expected
        assert mpl.rcParams["font.size"] == 30
