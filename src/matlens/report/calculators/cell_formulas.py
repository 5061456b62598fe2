"""The steps of an exported program as a spreadsheet's formulas.

Both exports come from one `Program`, so a sheet cannot drift from the Python module.
"""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass

_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_FUNCTIONS = {"log": "LN", "sqrt": "SQRT", "abs": "ABS", "min": "MIN", "max": "MAX"}


@dataclass(frozen=True)
class Cells:
    """Where one row's formulas find things.

    ``shares`` is its range of atom fractions, and ``names`` has the cell of each input and symbol.
    ``elements`` gives a table's range in the order of ``shares``; for a table of pairs, the square
    of its values and that of its gaps. ``labels`` gives the ranges of labels and of their weights.
    """

    shares: str
    names: Mapping[str, str]
    elements: Callable[[str], tuple[str, ...]]
    labels: Callable[[Mapping[str, float]], tuple[str, str]]
    tables: Mapping[str, Mapping[str, float]]

    def formula(self, source: str) -> str:
        """The formula, without its equals sign, for an expression of the program."""
        return self._of(ast.parse(source, mode="eval").body)

    def _of(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(number):
                return repr(number).upper()
            case ast.Name(name):
                return self.names[name]
            case ast.BinOp(left, sign, right):
                return f"({self._of(left)}{_SIGNS[type(sign)]}{self._of(right)})"
            case ast.UnaryOp(ast.USub(), operand):
                return f"(-{self._of(operand)})"
            case ast.IfExp(orelse=otherwise):
                # It asks whether an input is blank, which in a sheet is an error that spreads.
                return self._of(otherwise)
            case ast.Call(ast.Attribute(attr="get"), [ast.Constant(symbol), _]):
                return f'SUMPRODUCT({self.shares}*({self.elements("")[0]}="{symbol!s}"))'
            case ast.Call(ast.Name("min" | "max" as end), [ast.Call(args=[table, _])]):
                absent = f"({self.shares}=0)*{'' if end == 'min' else '-'}1E+99"
                return f"SUMPRODUCT({end.upper()}(({self.shares}>0)*{self._row(table)}+{absent}))"
            case ast.Call(ast.Name(function), arguments):
                return self._call(function, arguments)
        raise NotImplementedError(ast.unparse(node))

    def _call(self, function: str, arguments: list[ast.expr]) -> str:
        shares = self.shares
        match function, arguments:
            case "_mean", [table, _]:
                return f"SUMPRODUCT({shares},{self._row(table)})"
            case "_spread", [table, _, softness]:
                squares = f"({self._row(table)}-{self._call('_mean', arguments[:2])})^2"
                return f"SQRT(SUMPRODUCT({shares},{squares})+{self._of(softness)})"
            case "_entropy", _:
                return f"(-SUMPRODUCT({shares},LN({shares}+({shares}=0))))"
            case "_enthalpy", [table, _]:
                (known, gaps), main = self.elements(_table_name(table)), f"({shares}>0.001)*1"
                total = f"2*SUMPRODUCT(MMULT({shares},{known}),{shares})"
                return f"IF(SUMPRODUCT(MMULT({main},{gaps}),{main})>0,NA(),{total})"
            case "_number", [_, value, median]:
                return f"IFERROR({self._of(value)},{self._of(median)})"
            case "_weight", [_, label, table, other]:
                is_named = isinstance(table, ast.Subscript)
                own = self.tables[_table_name(table)] if is_named else ast.literal_eval(table)
                labels, weights = self.labels(own)
                found = f"({labels}={self._of(label)})*1"
                return f"IF(SUMPRODUCT({found}),SUMPRODUCT({found},{weights}),{self._of(other)})"
            case "exp", [power]:
                return f"EXP(MIN({self._of(power)},700))"
        return f"{_FUNCTIONS[function]}({','.join(map(self._of, arguments))})"

    def _row(self, table: ast.expr) -> str:
        return self.elements(_table_name(table))[0]


def _table_name(node: ast.expr) -> str:
    assert isinstance(node, ast.Subscript)
    return str(ast.literal_eval(node.slice))
