"""Writes an Office equation on one line, so that no fraction or power reads as another number."""

import re
from collections.abc import Callable
from typing import Any

from .markup import children, find, find_all, is_on, is_true, name, value

_ATOM = re.compile(r"\d+(\.\d+)?|[^\W\d]|∞")
_OPERATORS = tuple("=≠≈<>≤≥+-−±,;")
_SEAM = "\0"  # XML cannot hold it.
_INVISIBLE = str.maketrans({"\u2061": " ", "\u2062": " ", "\u2063": " ", "\u2064": "+"})


def equation_text(node: Any) -> str:
    """Return an equation, or any part of one, in a form such as `x=(-b±√(b^2-4ac))/(2a)`."""
    if node is None:
        return ""
    if name(node) == "t":
        return str(node.text or "").translate(_INVISIBLE)
    if name(node).endswith("Pr") or name(node) in ("del", "moveFrom"):
        return ""
    return _FORMS.get(name(node), _sequence)(node)


def set_apart(text: str) -> str:
    """Mark an equation's ends, for `closed_up` to decide whether they need a space."""
    return f"{_SEAM}{text}{_SEAM}" if text else ""


def closed_up(line: str) -> str:
    """Keep a space where an equation touches a word or a number, as in 1 1/2."""
    return re.sub(rf"(?<=\w){_SEAM}+(?=\w)", " ", line).replace(_SEAM, "")


def _sequence(node: Any) -> str:
    items = [(name(child), text) for child in children(node) if (text := equation_text(child))]
    texts: list[str] = []
    for index, (kind, text) in enumerate(items):
        before = texts[-1].rstrip() if texts else ""
        after = items[index + 1][1].lstrip() if index + 1 < len(items) else ""
        stands_alone = (not before or before.endswith(_OPERATORS)) and (
            not after or after.startswith(_OPERATORS)
        )
        if kind == "f" and not stands_alone:
            text = f"({text})"
        is_seam = index > 0 and not kind == items[index - 1][0] == "r"
        if is_seam and texts[-1][-1].isalnum() and (text[0].isalnum() or kind == "f"):
            text = f" {text}"
        texts.append(text)
    return "".join(texts)


def _part(node: Any, part: str) -> str:
    return equation_text(find(node, part)).strip()


def _grouped(node: Any, part: str, may_be_word: bool = False) -> str:
    text, content = _part(node, part), find(node, part)
    if not text or _ATOM.fullmatch(text) or (may_be_word and text.isalpha()):
        return text
    is_bracketed = [name(child) for child in content if not name(child).endswith("Pr")] == ["d"]
    return text if is_bracketed else f"({text})"


def _scripts(node: Any) -> str:
    scripts = ("_", _grouped(node, "sub")), ("^", _grouped(node, "sup"))
    return "".join(sign + text for sign, text in scripts if text)


def _base(node: Any) -> str:
    """A word such as `sin` takes its power without brackets."""
    return _grouped(node, "e", may_be_word=True)


def _fraction(node: Any) -> str:
    bar = " choose " if value(node, "fPr/type") == "noBar" else "/"
    return _grouped(node, "num") + bar + _grouped(node, "den")


def _root(node: Any) -> str:
    degree = "" if is_on(find(node, "radPr/degHide")) else _part(node, "deg")
    return f"root({degree}, {_part(node, 'e')})" if degree else f"√({_part(node, 'e')})"


def _brackets(node: Any) -> str:
    inside = value(node, "dPr/sepChr", "|").join(map(equation_text, find_all(node, "e")))
    return value(node, "dPr/begChr", "(") + inside + value(node, "dPr/endChr", ")")


def _matrix(node: Any) -> str:
    rows = (", ".join(map(equation_text, find_all(row, "e"))) for row in find_all(node, "mr"))
    return f"[{'; '.join(rows)}]"


def _large_operator(node: Any) -> str:
    return f"{value(node, 'naryPr/chr', '∫')}{_scripts(node)} {_grouped(node, 'e')}"


_FORMS: dict[str, Callable[[Any], str]] = {
    "f": _fraction,
    "rad": _root,
    "d": _brackets,
    "m": _matrix,
    "nary": _large_operator,
    **dict.fromkeys(("sSup", "sSub", "sSubSup"), lambda node: _base(node) + _scripts(node)),
    "sPre": lambda node: f"({_scripts(node)}){_base(node)}",
    "limLow": lambda node: f"{_base(node)}_{_grouped(node, 'lim')}",
    "limUpp": lambda node: f"{_base(node)}^{_grouped(node, 'lim')}",
    "func": lambda node: f"{_part(node, 'fName')} {_grouped(node, 'e')}",
    "acc": lambda node: _grouped(node, "e") + value(node, "accPr/chr", "\u0302"),
    "bar": lambda node: f"bar({_part(node, 'e')})",
    "phant": lambda node: _part(node, "e") if is_true(value(node, "phantPr/show", "1")) else "",
    "eqArr": lambda node: "; ".join(map(equation_text, find_all(node, "e"))).replace("&", ""),
    "oMathPara": lambda node: "\n".join(map(equation_text, find_all(node, "oMath"))),
}
