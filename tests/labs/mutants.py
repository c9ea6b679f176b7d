"""Each exercise's answer as its solution notebook has it, and small automatic mutations of that answer."""

import ast
import copy
import json
import re
from dataclasses import dataclass
from functools import cached_property

from tools.labs import SOLUTIONS

_CHECK = re.compile(r'lab\.check\("(\d\d\.\w+)", (.+)\)')
_MARKED = re.compile(r"# BEGIN SOLUTION.*?# END SOLUTION", re.DOTALL)
_OPERATORS = {
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq, ast.Gt],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add, ast.Div],
    ast.Div: [ast.FloorDiv, ast.Mult],
    ast.Pow: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
}
_CALLS = {"min": "max", "max": "min", "any": "all", "all": "any", "sum": "any", "Counter": "set", "findall": "search"}
_TEXTS = [
    (r"\\w\+", r"\\w"),
    (r"\\w", r"\\S"),
    (r"\\b", ""),
    (r"^[^|]+\|", ""),
    (r"\|[^|]+$", ""),
    (r"COUNT\(\*\)", "COUNT(DISTINCT name)"),
    (r"COUNT\(\*\)", "COUNT(state)"),
    (r"COUNT\(\*\)", "COUNT(credit_score)"),
    (" <> ", " = "),
    (" <> ", " < "),
    (" OR ", " AND "),
    (" OR .*", ""),
    (" WHERE .*", ""),
    ("IS NULL", "= NULL"),
    ("IS NULL", "IS NOT NULL"),
    ("(?s).+", ""),
]


@dataclass
class Solution:
    exercise: str
    source: str
    handed_in: str
    earlier: list[ast.stmt]

    @cached_property
    def _given(self):
        """What the answer takes from earlier cells. Only the statements that define it are run."""
        names, needed = _names(ast.parse(self.source), ast.Load), []
        names -= _defined(ast.parse(self.source))
        for statement in reversed(self.earlier):
            binds = isinstance(statement, ast.Import | ast.ImportFrom | ast.Assign | ast.FunctionDef)
            if binds and _bound(statement) & names:
                needed.insert(0, statement)
                names = names - _bound(statement) | _names(statement, ast.Load) - _defined(statement)
        given = {}
        exec(compile(ast.Module(needed, []), self.exercise, "exec"), given)
        return given

    def answer(self, source=None):
        """What the notebook hands to the check, when the answer's cell holds this source."""
        # A mutated loop may never end, so loops have a limited number of turns.
        names = self._given | {"_turns": iter(range(1, 20_000))}
        bounded = re.sub(r"\bwhile (.+):", r"while next(_turns) and (\1):", source or self.source)
        exec(bounded, names)
        return eval(self.handed_in, names)

    def mutants(self):
        """The source of each mutant, by what was changed."""
        # The lists of an exercise are equally long, so `strict` changes nothing.
        tree, found = ast.parse(self.source.replace(", strict=True", "")), {}
        spans = [(self._line(mark.start()), self._line(mark.end())) for mark in _MARKED.finditer(self.source)]
        for node in ast.walk(tree):
            if any(first <= getattr(node, "lineno", 0) <= last for first, last in spans):
                for changed in _changes(node):
                    # Copying takes what its memo already holds for a node, which swaps it in.
                    source = ast.unparse(copy.deepcopy(tree, {id(node): changed}))
                    found[source] = f"{ast.unparse(node)} -> {ast.unparse(changed)}"
        return [(change, source) for source, change in found.items()]

    def _line(self, position):
        return self.source.count("\n", 0, position) + 1


def solutions():
    for path in sorted(SOLUTIONS.glob("*.ipynb")):
        cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
        earlier, marked = [], None
        for source in ("".join(cell["source"]) for cell in cells):
            if _MARKED.search(source):
                marked = source, list(earlier)
            if checked := _CHECK.search(source):
                yield Solution(checked[1], marked[0], checked[2], marked[1])
            earlier += ast.parse(re.sub(r"(?m)^[%!].*", "", source)).body


def _names(tree, use):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _defined(tree):
    return _names(tree, ast.Store) | {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}


def _bound(statement):
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.FunctionDef):
        return {statement.name}
    return set().union(*(_names(target, ast.Store) for target in statement.targets))


def _with(node, **fields):
    return type(node)(**vars(node) | fields)


def _changes(node):
    match node:
        case ast.Compare(ops=[operator]):
            yield from (_with(node, ops=[other()]) for other in _OPERATORS[type(operator)])
        case ast.BinOp() | ast.AugAssign() | ast.BoolOp():
            yield from (_with(node, op=other()) for other in _OPERATORS.get(type(node.op), []))
            yield from getattr(node, "values", [])
        case ast.UnaryOp():
            yield node.operand
        case ast.IfExp():
            yield from (node.body, node.orelse)
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(value=float(value)):
            yield from (ast.Constant(round(value + step, 6)) for step in (0.01, -0.01))
        case ast.Constant(value=None):
            yield ast.Constant(0)
        case ast.Constant(value=str(value)):
            yield from (ast.Constant(re.sub(old, new, value, count=1)) for old, new in _TEXTS if re.search(old, value))
        case ast.Dict():
            for at in range(len(node.keys)):
                yield ast.Dict(node.keys[:at] + node.keys[at + 1 :], node.values[:at] + node.values[at + 1 :])
        case ast.Call():
            yield from _call_changes(node)


def _call_changes(call):
    if len(call.args) == 1:
        yield call.args[0]
    if len(call.args) > 2:
        yield _with(call, args=call.args[:-1])
    for dropped in call.keywords:
        yield _with(call, keywords=[keyword for keyword in call.keywords if keyword is not dropped])
    match call.func:
        case ast.Name(id="len"):
            yield ast.Constant(4)
        case ast.Name(id=name) if name in _CALLS:
            yield _with(call, func=ast.Name(_CALLS[name]))
        case ast.Attribute(attr=name) if name in _CALLS:
            yield _with(call, func=_with(call.func, attr=_CALLS[name]))
        case ast.Attribute() if not call.args:
            yield call.func.value
