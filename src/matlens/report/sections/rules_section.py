"""The design rules, each with its figure."""

from functools import partial

from matlens.explain.rules.rule import Condition, Rule
from matlens.report.figures.chart import Chart
from matlens.report.figures.rule_plots import rule_figure
from matlens.report.page import Block
from matlens.report.results import Results


def rule_blocks(results: Results) -> list[Block]:
    """Each rule in words and as a figure, or that none was found."""
    if not (rules := results.details["rules"]):
        return [
            "No threshold on one or two inputs was found again with groups left out, and held on "
            "them. A smooth or a weak effect, or too few groups, gives no rule."
        ]
    blocks: list[Block] = ["Rules are associations in this table, not causes."]
    for number, rule in enumerate(rules, 1):
        blocks.append(f"Rule {number}. {rule.text}")
        if rule.conditions:
            blocks.append(_chart(results, rule, number))
    return blocks


def _chart(results: Results, rule: Rule, number: int) -> Chart:
    layout = results.samples.layout
    axes: dict[str, list[Condition]] = {}
    for condition in rule.conditions:
        if condition.relation != "is":
            axes.setdefault(layout.features[condition.position(layout)].label, []).append(condition)
    caption = f"Each point is a row; the {'shaded' if len(axes) == 2 else 'orange'} ones meet it."
    draw = partial(rule_figure, axes=list(axes.items()), target=results.target)
    return Chart(f"rule-{number}", f"Rule {number}", caption, rule.points, draw)
