"""Each face spells options its own way, and its advice works there."""

import ast
import inspect
import re
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

import matlens
from matlens.cli.flags import Flags
from matlens.cli.main import app, run
from matlens.errors import MatlensError
from matlens.parallel import map_threads
from matlens.planning.screening.request import ScreenOptions
from matlens.planning.suggestions.suggest_options import SuggestOptions
from matlens.spelling import Spelling, option, spelled_by
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.tables.opening import open_table

SOURCE = Path(matlens.__file__).parent
ALLOYS = pd.DataFrame({"Cr": range(10, 40), "Ni": 8, "Fe": range(82, 52, -1), "y": range(30)})


def library_nodes():
    for path in SOURCE.rglob("*.py"):
        if (place := path.relative_to(SOURCE)).parts[0] != "cli":
            yield from ((place, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def keywords(function, options):
    return {*inspect.signature(function).parameters, *(field.name for field in fields(options))}


def flags(command):
    arguments = app[command].assemble_argument_collection()
    return {name for argument in arguments if argument.show for name in argument.names}


def test_only_the_command_line_spells_flags_and_every_named_option_is_in_both_faces():
    python = keywords(matlens.study, Options) | keywords(matlens.Screen, ScreenOptions)
    python |= keywords(matlens.suggest, SuggestOptions)
    command_line, named = flags("fit") | flags("screen") | flags("suggest") | flags("app"), set()
    for place, node in library_nodes():
        match node:
            case ast.Constant(value=str(text)):
                assert not re.search(r"(?<![\w-])--(?!help)[a-z]", text), (place, text)
            case ast.JoinedStr():
                assert "--{" not in ast.unparse(node), place
            case ast.Call(func=ast.Name(id="option"), args=[ast.Constant(value=name), *_]):
                named.add(name)
    assert "basis" in named
    # Only the command starts the page.
    assert named - {"port"} <= python
    assert {Flags().option(name, None, None) for name in named} <= command_line


def test_fit_takes_every_option_of_a_study():
    assert {Flags().option(field.name, None, None) for field in fields(Options)} <= flags("fit")


@pytest.mark.parametrize(
    ("named", "keyword", "flag"),
    [
        (("rank_by",), "`rank_by`", "--rank-by"),
        (("basis", "weight"), 'basis="weight"', "--basis weight"),
        (("log_target", False), "log_target=False", "--no-log-target"),
        (("goal", ["max", "-1:"]), 'goal=["max", "-1:"]', "--goal max --goal=-1:"),
        (("set", {"T (K)": 300}), 'set={"T (K)": 300}', "--set 'T (K)=300'"),
        (("between", (..., ...), "LOW HIGH"), "between=(..., ...)", "--between LOW HIGH"),
    ],
)
def test_each_face_has_its_spelling_in_every_thread(named, keyword, flag):
    with spelled_by(Flags()):
        assert map_threads(lambda _: option(*named), range(4)) == [flag] * 4
    assert option(*named) == keyword


def test_each_face_repeats_a_study_in_its_own_terms():
    study = "my gaps.csv", "new.csv", {"feature": ["T", "P"], "folds": 3}
    assert Flags().study(*study) == (
        "matlens fit 'my gaps.csv' --feature T --feature P --folds 3 --test new.csv"
    )
    assert Spelling().study(*study) == (
        'matlens.study("my gaps.csv", feature=["T", "P"], folds=3, test="new.csv")'
    )


def test_answering_what_each_error_asks_mends_the_study():
    table, answers = open_table(ALLOYS.assign(z=1.5)), {}
    for name, answer in [("target", "y"), ("basis", "weight")]:
        with pytest.raises(MatlensError) as error:
            pose_problem(table, Options(**answers), None)
        assert list(error.value.asks) == [name]
        assert answer in error.value.asks[name]
        answers[name] = answer
    assert len(pose_problem(table, Options(**answers), None).rows.measured) == len(ALLOYS)


def test_a_users_text_is_never_taken_for_an_option(tmp_path, capsys):
    path = tmp_path / "table.csv"
    pd.DataFrame({"--basis": [1, 2], "`basis`": [3, 4]}).to_csv(path, index=False)
    columns = "The columns are '--basis', '`basis`'."
    with pytest.raises(MatlensError, match=f"with `target`. {columns}"):
        matlens.study(path)
    assert run(["fit", str(path)]) == 2
    assert f"with --target. {columns}" in capsys.readouterr().err
