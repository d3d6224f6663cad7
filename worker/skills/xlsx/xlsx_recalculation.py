"""Decides which of LibreOffice's results can be trusted, and stores those in the workbook."""

import math
from collections.abc import Hashable
from pathlib import Path

import xlsx_booleans
import xlsx_spills
import xlsx_syntax
from xlsx_dependants import dependants
from xlsx_engine import Computed, compute
from xlsx_formulas import Formula, Result, Survey, Worksheet, respell, write_result
from xlsx_package import Book, Element, Place, Sheet, is_on, name_of, relation_id

# A result that spills may set the size of another, and each such step takes a pass.
_MOST_PASSES = 8
# These ask about the machine or the network, which are not the user's.
_OUTSIDE = frozenset({"DDE", "INFO", "WEBSERVICE"})
_BAD_VALUE, _BAD_NAME = Result("e", "#VALUE!"), Result("e", "#NAME?")
# LibreOffice's own error codes, which it saves as #VALUE! or #N/A.
_VAGUE = (_BAD_VALUE, Result("e", "#N/A"))
_CIRCULAR, _NO_CONVERGENCE = "522", "523"
_SYNTAX = ("501", "507", "508", "509", "510", "511")
# These hide the error of a circular reference. Their stand-ins let it through.
_CATCHING = {"IFERROR": "CHOOSE(1,", "ISERROR": "NOT(", "ISERR": "NOT("}
# Looking behind them takes another pass, for which a larger workbook has no time.
_MOST_FORMULAS_TO_UNCOVER = 20_000
_MALFORMED = "is malformed, and Excel will refuse the file; check its brackets, quotes and commas"


def recalculate(source: str | Path, target: str | Path) -> dict[str, str]:
    book = Book(source)
    calculation = _Calculation(Survey(book))
    if calculation.survey.formulas:
        calculation.run()
    calculation.store()
    book.save(target)
    return calculation.report()


class _Calculation:
    def __init__(self, survey: Survey) -> None:
        self.survey, self._book = survey, survey.book
        self._computed = Computed({sheet: {} for sheet in survey.sheets}, {})
        # Formulas that are not computed, with their result, or None to keep the stored one.
        self._fixed: dict[Formula, Result | None] = {}
        self._notes: dict[Formula, str] = {}
        # Formulas whose result may be wrong, and so may the results that rest on it.
        self._doubtful: dict[Formula, None] = {}
        self._linked: list[Formula] = []
        self._callers: dict[str, list[Formula]] = {}

    def run(self) -> None:
        self._examine()
        for _ in range(_MOST_PASSES):
            before = self._plan()
            self._computed = compute(self.survey, self._fixed, self._questions())
            self._give_up_on_failures()
            self._resize_spills()
            unsettled = before.items() ^ self._plan().items()
            if not unsettled:
                break
        for formula, _ in unsettled:
            self._doubt(formula, "the size of its result did not settle")
        self._explain_errors()
        for formula, area in xlsx_booleans.miscounted(self.survey, self._computed):
            if formula not in self._notes:
                self._doubt(formula, f"may be wrong: TRUE or FALSE in {area} was taken as a number")
        for formula, cause in dependants(self.survey, self._doubtful).items():
            self._notes.setdefault(formula, f"may be wrong, because it rests on {cause.label()}")

    def _plan(self) -> dict[Formula, object]:
        """What a pass depends on."""
        return {**{it: it.area for it in self.survey.formulas if it.spills}, **self._fixed}

    def _examine(self) -> None:
        """Note what the text of each formula says about it."""
        cached = _links_with_saved_values(self._book)
        for formula in self.survey.formulas:
            texts = list(self.survey.with_names(formula.text))
            for name in {name for text in texts for name in xlsx_syntax.functions(text)}:
                self._callers.setdefault(name.upper(), []).append(formula)
                if name.upper() == "CELL" and '"filename"' in " ".join(texts).lower():
                    self._give_up(formula, "it needs the file's path on the user's machine")
            if not xlsx_syntax.is_balanced(formula.text):
                self._fixed[formula] = _BAD_NAME
                self._doubt(formula, f"it {_MALFORMED}")
            elif any("[" in text for text in texts):
                self._examine_links(formula, texts, cached)

    def _examine_links(self, formula: Formula, texts: list[str], cached: set[str]) -> None:
        found = [reference for text in texts for reference in xlsx_syntax.references(text)]
        books = {reference.book for reference in found if reference.book}
        if not books:
            return
        has_inputs = any(not it.book and it.name not in self.survey.names for it in found)
        if not has_inputs and self._has_real_result(formula):
            self._fixed[formula] = None
            self._notes[formula] = "links to another workbook; its stored result was kept"
        elif books <= cached:
            self._linked.append(formula)
            self._notes[formula] = "links to another workbook, whose last saved values were used"
        else:
            self._give_up(formula, "it links to another workbook")

    def _has_real_result(self, formula: Formula) -> bool:
        """XlsxWriter stores 0 for want of a result, and asks Excel to compute on opening."""
        placeholder = formula.stored == ("n", "0") and is_on(self.survey.settings, "fullCalcOnLoad")
        return formula.stored is not None and not placeholder

    def _give_up(self, formula: Formula, cause: str) -> None:
        if self._has_real_result(formula):
            self._fixed[formula] = None
            formula.area, formula.spills = formula.stored_area, False
            self._doubt(formula, f"not computed, because {cause}; its stored result was kept")
        else:
            self._doubt(formula, f"not computed, because {cause}")

    def _doubt(self, formula: Formula, note: str) -> None:
        self._notes[formula] = note
        self._doubtful[formula] = None

    def _spilling(self, sheet: Worksheet) -> list[Formula]:
        return [it for it in sheet.formulas.values() if it.spills and it not in self._fixed]

    def _questions(self) -> dict[Worksheet, dict[Hashable, str]]:
        """Ask for the size of each result that spills, and whether each function is known."""
        questions: dict[Worksheet, dict[Hashable, str]] = {
            sheet: {
                formula: xlsx_spills.size_question(formula) for formula in self._spilling(sheet)
            }
            for sheet in self.survey.sheets
        }
        questions[self.survey.formulas[0].sheet] |= {name: f"{name}()" for name in self._callers}
        return questions

    def _give_up_on_failures(self) -> None:
        for spelling, callers in self._callers.items():
            name = xlsx_syntax.plain_name(spelling)
            unknown = self._computed.answers[spelling] == _BAD_NAME and name != "ANCHORARRAY"
            if unknown or name in _OUTSIDE:
                for formula in callers:
                    self._give_up(formula, f"there is no function {name} here")
        for formula in self._linked:
            result = self._computed.of(formula)
            if result and result.kind == "e" and result != formula.stored:
                self._give_up(formula, "it links to another workbook")

    def _resize_spills(self) -> None:
        for sheet in self.survey.sheets:
            sizes = {formula: self._computed.answers[formula] for formula in self._spilling(sheet)}
            blocked = xlsx_spills.resize(self._book, sheet, sizes) if sizes else {}
            for formula, area in blocked.items():
                # This is how Excel, too, saves #SPILL! for programs that do not know it.
                self._fixed[formula] = _BAD_VALUE
                self._notes[formula] = f"#SPILL!: its result needs {area}, which is not free"

    def _suspects(self) -> list[Formula]:
        """Return the formulas whose result may stand for a circular reference or bad syntax."""
        iterates = is_on(self.survey.settings, "iterate")
        vague = _VAGUE if iterates else (_BAD_VALUE,)
        suspects = [it for it in self.survey.formulas if self._computed.of(it) in vague]
        if not iterates and len(self.survey.formulas) <= _MOST_FORMULAS_TO_UNCOVER:
            suspects += [it for name in _CATCHING for it in self._callers.get(name, [])]
        return [formula for formula in suspects if formula not in self._notes]

    def _explain_errors(self) -> None:
        suspects = self._suspects()
        questions: dict[Worksheet, dict[Hashable, str]] = {}
        for formula in suspects:
            question = f"_xlfn.ORG.OPENOFFICE.ERRORTYPE({name_of(formula.place)})"
            questions.setdefault(formula.sheet, {})[formula] = question
        codes = compute(self.survey, self._fixed, questions, _CATCHING).answers if suspects else {}
        for formula in suspects:
            code = codes[formula]
            if code and code.text == _CIRCULAR:
                self._give_up(formula, "it is in a circular reference, or rests on one")
            elif code and code.text == _NO_CONVERGENCE and self._computed.of(formula) in _VAGUE:
                self._give_up(formula, "a circular reference or an iteration did not converge")
            elif code and code.text in _SYNTAX:
                self._doubt(formula, f"it, or a formula that it rests on, {_MALFORMED}")

    def _results(self, formula: Formula) -> dict[Place, Result | None]:
        """Return the new content of each cell that it fills, or used to fill."""
        if formula in self._fixed and self._fixed[formula] is None:
            return {}
        computed = self._computed.results[formula.sheet]
        results = dict.fromkeys(formula.stored_area.places() if formula.stored_area else ())
        results |= {place: computed.get(place) for place in formula.places()}
        results[formula.place] = xlsx_booleans.corrected(formula, results[formula.place])
        if formula in self._fixed:
            results[formula.place] = self._fixed[formula]
        return results

    def store(self) -> None:
        promoted = set(filter(xlsx_spills.must_become_array, self.survey.formulas))
        mark = xlsx_spills.dynamic_mark(self._book) if promoted else None
        if any(it.stored_area and it.area != it.stored_area for it in self.survey.formulas):
            self._book.drop_calculation_chain()
        for sheet in self.survey.sheets:
            self._store_sheet(sheet, promoted, mark)

    def _store_sheet(self, sheet: Worksheet, promoted: set[Formula], mark: str | None) -> None:
        ns = self._book.ns
        results: dict[Place, Result | None] = {}
        for formula in sheet.formulas.values():
            for place, result in self._results(formula).items():
                if formula.area or not _agrees(result, formula.stored):
                    # One result may now spill where another has ceased to.
                    results[place] = result or results.get(place)

        def change(place: Place, cell: Element) -> None:
            formula, element = sheet.formulas.get(place), cell.find(ns + "f")
            if formula and formula.respelled:
                element.text = formula.text
            if formula and formula.area and (formula in promoted or formula.kind == "array"):
                element.attrib.update({"t": "array", "ref": str(formula.area)})
            if formula in promoted and mark:
                cell.set("cm", mark)
            if not formula and not results[place]:
                del cell[:]
            if place in results:
                write_result(cell, ns, results[place])

        places = {*results, *(it.place for it in sheet.formulas.values() if it.respelled)}
        if places or sheet.has_respelled_rules:
            Sheet(self._book, sheet.part).rewrite(places, change, lambda root: respell(root, ns))

    def report(self) -> dict[str, str]:
        report = {}
        for formula in self.survey.formulas:
            note = self._notes.get(formula)
            if note:
                report[formula.label()] = note
            for place, result in self._results(formula).items():
                if result and result.kind == "e" and not (note or "").startswith("#"):
                    label = f"{formula.sheet.title}!{name_of(place)}"
                    report[label] = f"{result.text}: {note}" if note else result.text
                elif not result and place == formula.place and not note:
                    report[formula.label()] = "not computed, because LibreOffice gave no result"
        return report


def _agrees(fresh: Result | None, stored: Result | None) -> bool:
    """LibreOffice saves 15 digits and Excel 17."""
    if fresh and stored and fresh.kind == stored.kind == "n":
        return math.isclose(float(fresh.text), float(stored.text), rel_tol=1e-14)
    return fresh == stored


def _links_with_saved_values(book: Book) -> set[str]:
    """Return the numbers by which formulas name the workbooks whose cells are copied here."""
    parts = {relation.id: relation.part for relation in book.relations(book.main)}
    links = book.read(book.main).iter(book.ns + "externalReference")
    return {
        str(number)
        for number, link in enumerate(links, 1)
        if (part := parts.get(relation_id(link))) in book.names()
        and book.read(part).find(f".//{book.ns}cell") is not None
    }
