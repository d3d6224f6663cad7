"""Compiles and runs a snippet. Plain Python loads none of this package's other modules."""

import ast
import builtins
from types import CodeType

from _sandpool_display import display

from _sandpool_notebook import at_end

# inspect.CO_COROUTINE, without the cost of importing inspect.
AWAITS = 0x80


class Snippet:
    """Its statements and, apart from them, the expression that ends it."""

    def __init__(self, source: bytes, path: str) -> None:
        tree = _parse(source, path)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            del tree.body[-1]
        self._parts = [_compile(tree, path, "exec")]
        if isinstance(last, ast.Expr):
            self._parts.append(_compile(ast.Expression(last.value), path, "eval"))

    def run(self, namespace: dict[str, object]) -> object:
        """Return the value of the final expression, or None."""
        vars(builtins)["display"] = display
        if any(map(_awaits, self._parts)):
            from _sandpool_notebook import awaiting

            value = awaiting.run([(part, _awaits(part)) for part in self._parts], namespace)
        else:
            for part in self._parts:
                value = eval(part, namespace)
        while at_end:
            at_end.pop()()
        return value


def _awaits(code: CodeType) -> bool:
    return bool(code.co_flags & AWAITS)


def _parse(source: bytes, path: str) -> ast.Module:
    """Only a source that is not Python is searched for magics."""
    try:
        tree = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    except SyntaxError as error:
        failure = error
    else:
        assert isinstance(tree, ast.Module)
        return tree
    from _sandpool_notebook import syntax

    if with_magics := syntax.parse(source, path):
        return with_magics
    raise failure


def _compile(tree: ast.Module | ast.Expression, path: str, mode: str) -> CodeType:
    code: CodeType = compile(tree, path, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code
