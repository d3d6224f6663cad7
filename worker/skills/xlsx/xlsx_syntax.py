"""The text of formulas: what one refers to, and how a file must spell what a person types."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

# Functions that are newer than Excel 2007. A file has them as _xlfn.NAME.
_NEWER = """
ACOT ACOTH AGGREGATE ARABIC ARRAYTOTEXT BASE BETA.DIST BETA.INV BINOM.DIST BINOM.DIST.RANGE
BINOM.INV BITAND BITLSHIFT BITOR BITRSHIFT BITXOR CEILING.MATH CEILING.PRECISE CHISQ.DIST
CHISQ.DIST.RT CHISQ.INV CHISQ.INV.RT CHISQ.TEST COMBINA CONCAT CONFIDENCE.NORM CONFIDENCE.T COT
COTH COVARIANCE.P COVARIANCE.S CSC CSCH DAYS DECIMAL ENCODEURL ERF.PRECISE ERFC.PRECISE EXPON.DIST
F.DIST F.DIST.RT F.INV F.INV.RT F.TEST FILTERXML FLOOR.MATH FLOOR.PRECISE FORECAST.ETS
FORECAST.ETS.CONFINT FORECAST.ETS.SEASONALITY FORECAST.ETS.STAT FORECAST.LINEAR FORMULATEXT GAMMA
GAMMA.DIST GAMMA.INV GAMMALN.PRECISE GAUSS HYPGEOM.DIST IFNA IFS IMAGE IMCOSH IMCOT IMCSC IMCSCH
IMSEC IMSECH IMSINH IMTAN ISFORMULA ISOMITTED ISOWEEKNUM LAMBDA LET LOGNORM.DIST LOGNORM.INV MAXIFS
MINIFS MODE.MULT MODE.SNGL MUNIT NEGBINOM.DIST NORM.DIST NORM.INV NORM.S.DIST NORM.S.INV
NUMBERVALUE PDURATION PERCENTILE.EXC PERCENTILE.INC PERCENTOF PERCENTRANK.EXC PERCENTRANK.INC
PERMUTATIONA PHI POISSON.DIST QUARTILE.EXC QUARTILE.INC RANK.AVG RANK.EQ REDUCE REGEXEXTRACT
REGEXREPLACE REGEXTEST RRI SEC SECH SHEET SHEETS SINGLE SKEW.P STDEV.P STDEV.S SWITCH T.DIST
T.DIST.2T T.DIST.RT T.INV T.INV.2T T.TEST TEXTAFTER TEXTBEFORE TEXTJOIN UNICHAR UNICODE VALUETOTEXT
VAR.P VAR.S WEBSERVICE WEIBULL.DIST XLOOKUP XMATCH XOR Z.TEST
"""
# The newer functions whose result is a block of cells.
_NEWER_SPILLING = """
ANCHORARRAY BYCOL BYROW CHOOSECOLS CHOOSEROWS DROP EXPAND FILTER GROUPBY HSTACK MAKEARRAY MAP
PIVOTBY RANDARRAY SCAN SEQUENCE SORT SORTBY STOCKHISTORY TAKE TEXTSPLIT TOCOL TOROW TRIMRANGE
UNIQUE VSTACK WRAPCOLS WRAPROWS
"""
SPILLING = frozenset(_NEWER_SPILLING.split())
_SPELLINGS = {name: f"_xlfn.{name}" for name in (*_NEWER.split(), *SPILLING)}
_SPELLINGS |= {name: f"_xlfn._xlws.{name}" for name in ("FILTER", "SORT")}
# These look new, and so are often given a prefix that makes them unknown.
_OLDER = frozenset(
    {"AVERAGEIF", "AVERAGEIFS", "COUNTIFS", "IFERROR", "SUMIFS", "EOMONTH", "XIRR", "XNPV"}
    | {"NETWORKDAYS.INTL", "WORKDAY.INTL"}
)

_STRING = r'"(?:[^"]|"")*+"'
_QUOTED = r"'(?:[^']|'')*+'"
# In a table's column names, an apostrophe escapes the next character.
_BRACKETS = r"\[(?:'.|[^\[\]']|\[(?:'.|[^\]'])*+\])*+\]"
_WORD = r"[\w.\\$?]++"
_TERM = re.compile(
    rf"""{_STRING}
    | \#[A-Z/0]+[!?]?
    | (?P<sheet>(?:{_QUOTED}|\[[^\]]*+\][\w.]*+|[\w.]++(?::[\w.]++)?)!)?
      (?: (?P<function>{_WORD})\(
        | (?P<table>{_WORD})?(?P<columns>{_BRACKETS})
        | (?P<area>(?:\$?[A-Z]{{1,3}}\$?\d++(?::\$?[A-Z]{{1,3}}\$?\d++)?
            | \$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}} | \$?\d++:\$?\d++)(?![\w.(!\[]))(?P<spill>\#)?
        | (?P<name>{_WORD}))
    | (?P<mark>[(){{}},])""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_LITERAL = re.compile(f"{_STRING}|{_QUOTED}|{_BRACKETS}")
_PREFIXES = re.compile(r"^(?:_XL(?:FN|WS|PM)\.)+")
_CALL = re.compile(r"(?<![\w.])([\w.]++)\(")
_ANCHOR = re.compile(rf"{_STRING}|_xlfn\.ANCHORARRAY\(((?:{_QUOTED}!|[\w.]+!)?)([$\w]+)\)")


class Reference(NamedTuple):
    """One of `area` and `name` is set. A table is a name, and the formula's own table is "[]"."""

    book: str  # empty for this workbook
    sheet: str  # empty for the formula's own, and "First:Last" for several
    area: str
    name: str


@functools.cache
def plain_name(name: str) -> str:
    return _PREFIXES.sub("", name.upper())


def functions(formula: str) -> list[str]:
    """Return the functions that it calls, in order and as they are spelled."""
    called = _CALL.findall(_LITERAL.sub('""', formula))
    return [name for name in called if not name.startswith("_xlpm.")]


def references(formula: str) -> Iterator[Reference]:
    for term in _TERM.finditer(formula):
        if reference := _reference(term):
            yield reference


def _reference(term: re.Match[str]) -> Reference | None:
    name = term["name"] or term["table"] or (term["columns"] and "[]") or ""
    is_value = name[:1].isdigit() or name.upper() in ("TRUE", "FALSE") or name.startswith("_xlpm.")
    if is_value or not (name or term["area"]):
        return None
    sheet = (term["sheet"] or "")[:-1]
    if sheet.startswith("'"):
        sheet = sheet[1:-1].replace("''", "'")
    book, _, sheet = sheet.rpartition("]")
    book = book.rpartition("[")[2]
    return Reference("" if book == "0" else book, sheet, term["area"] or "", name.upper())


def operands(formula: str) -> Iterator[tuple[str, Reference]]:
    """Yield each reference that is a whole argument, after its function's name or after "&"."""
    calls = [""]
    for term in _TERM.finditer(formula):
        if term["function"] or term["mark"] in ("(", "{"):
            calls.append(plain_name(term["function"] or ""))
        elif term["mark"] in (")", "}") and len(calls) > 1:
            calls.pop()
        elif reference := _reference(term):
            beside = {formula[: term.start()].rstrip()[-1:], formula[term.end() :].lstrip()[:1]}
            if beside <= {"", "(", ",", ")", "&"}:
                yield "&" if "&" in beside else calls[-1], reference


def outermost(formula: str) -> str:
    """Return it without texts, and with nothing between its brackets."""
    depth, kept = 0, []
    for piece in re.split("([()])", _LITERAL.sub("", formula)):
        depth -= piece == ")"
        kept += [piece] * (depth == 0)
        depth += piece == "("
    return "".join(kept)


def renamed(formula: str, names: Mapping[str, str]) -> str:
    """Replace the start of each call to these functions, such as "IFERROR(", by the given text."""
    return _TERM.sub(lambda term: names.get((term["function"] or "").upper(), term[0]), formula)


def is_balanced(formula: str) -> bool:
    bare = _LITERAL.sub("", formula)
    return bare.count("(") == bare.count(")") and '"' not in bare


def without_anchors(formula: str, areas: Mapping[tuple[str, str], str], sheet: str) -> str:
    """Replace each B2# by its area, from {(SHEET, "B2"): "$B$2:$B$9"}."""

    def replace(found: re.Match[str]) -> str:
        if found[2] is None:
            return found[0]
        target = next(references(found[1] + found[2]))
        key = ((target.sheet or sheet).upper(), target.area.replace("$", "").upper())
        return found[1] + areas[key] if key in areas else "#REF!"

    return _ANCHOR.sub(replace, formula) if "ANCHORARRAY" in formula else formula


def as_stored(formula: str, table: str = "") -> str:
    """Spell a formula as a file must. `table` is the one that its cell is in, if any.

    That adds _xlfn. to newer functions and _xlpm. to the variables of LET and LAMBDA, and writes
    B2# and [@Price] in full.
    """
    called = map(plain_name, _CALL.findall(formula))
    if _SPELLINGS.keys().isdisjoint(called) and not re.search(r"[#\[]|_xl", formula):
        return formula
    calls = [_Call("")]
    return _TERM.sub(lambda term: _spell(term, calls, table), formula)


@dataclass
class _Call:
    """A bracket that is open."""

    function: str
    argument: int = 0
    # The variables that are in scope, and whether each can be called.
    variables: dict[str, bool] = field(default_factory=dict)
    # The variable of a LET whose value is being read.
    defining: tuple[str, bool] | None = None

    def next_argument(self) -> None:
        self.argument += 1
        if self.defining and self.argument % 2 == 0:
            self.variables.update([self.defining])
            self.defining = None

    def declares(self, name: str, following: str) -> bool:
        if self.function == "LAMBDA" and following.startswith(","):
            self.variables[name] = False
            return True
        if self.function == "LET" and self.argument % 2 == 0 and following.startswith(","):
            self.defining = name, plain_name(following[1:].lstrip()).startswith("LAMBDA(")
            return True
        return False


def _spell(term: re.Match[str], calls: list[_Call], table: str) -> str:
    text, sheet = term[0], term["sheet"] or ""
    if term["mark"] == ",":
        calls[-1].next_argument()
    elif term["mark"] in ("(", "{"):
        calls.append(_Call(""))
    elif term["mark"] and len(calls) > 1:
        calls.pop()
    elif term["function"]:
        name = plain_name(term["function"])
        if any(call.variables.get(name) for call in calls):
            text = _as_variable(text)
        elif name in _SPELLINGS:
            text = f"{sheet}{_SPELLINGS[name]}("
        elif name in _OLDER and text.startswith("_"):
            text = f"{name}("
        calls.append(_Call(name))
    elif term["name"] and not sheet:
        name, following = plain_name(text), term.string[term.end() :].lstrip()
        if calls[-1].declares(name, following) or any(name in call.variables for call in calls):
            return _as_variable(text)
    elif term["spill"]:
        return f"_xlfn.ANCHORARRAY({text[:-1]})"
    elif term["columns"] and (owner := term["table"] or table):
        return sheet + owner + _with_this_row(term["columns"])
    return text


def _as_variable(text: str) -> str:
    return text if text.lower().startswith("_xlpm.") else f"_xlpm.{text}"


def _with_this_row(columns: str) -> str:
    if not columns.startswith("[@"):
        return columns
    names = columns[2:-1]
    if not names:
        return "[#This Row]"
    return f"[[#This Row],{names if names.startswith('[') else f'[{names}]'}]"
