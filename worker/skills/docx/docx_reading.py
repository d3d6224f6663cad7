"""Reads a Word document as its reader sees it, one line of text for each paragraph."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from docx_fields import Field
from docx_numbering import ListNumbers, NoteNumbers
from docx_styles import RunFormat, Styles
from office_shared.controls import control_text
from office_shared.equations import closed_up, equation_text, set_apart
from office_shared.graphics import graphic_lines
from office_shared.markup import (
    RELATION,
    attribute,
    children,
    find,
    find_all,
    is_on,
    is_true,
    name,
    related,
    root_of,
)
from office_shared.paragraphs import DRAWING, paragraph_text
from office_shared.symbols import styled

_CHANGES = {"ins": "inserted", "moveTo": "inserted", "del": "deleted", "moveFrom": "deleted"}
_UNSEEN = ("deleted", "hidden")


class _Span(NamedTuple):
    text: str
    remark: str = ""  # Such as "deleted by Ann", or "hidden".
    shift: int = 0
    struck: bool = False


@dataclass
class _Line:
    """A paragraph that is being read."""

    style: str
    spans: list[_Span] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    attached: list[str] = field(default_factory=list)  # Its text boxes, charts and SmartArt.


class Reader:
    """Reads one document once. With `markup`, it also shows changes, hidden text and links."""

    def __init__(self, document: Any, markup: bool) -> None:
        self.part, self.markup = document.part, markup
        self.styles = Styles(self.part)
        self.numbering = next(map(root_of, related(self.part, "numbering")), None)
        self._settings = next(map(root_of, related(self.part, "settings")), None)
        self._sections = document.element.xpath("w:body/w:sectPr | .//w:pPr/w:sectPr")
        self.note_numbers = NoteNumbers(self._sections, self._settings)
        self.note_labels: dict[tuple[str, str], str] = {}
        self.commented: dict[str, list[str]] = {}
        self.cells: dict[Any, list[str]] = {}

    def body(self) -> list[str]:
        return _Story(self, self.part).lines(self.part.element)

    def everything(self) -> list[str]:
        return [*self.body(), *self._margins(), *self._notes(), *self._comments()]

    def _margins(self) -> Iterator[str]:
        """Yield headers and footers, and mark those that the settings of every section hide."""
        current: dict[tuple[str, str], str] = {}
        in_use: dict[str, bool] = {}
        for section in self._sections:
            for link in find_all(section, "headerReference") + find_all(section, "footerReference"):
                current[name(link), attribute(link, "type")] = link.get(f"{RELATION}id")
            switches = {"first": find(section, "titlePg")}
            switches["even"] = find(self._settings, "evenAndOddHeaders")
            for (_, pages), key in current.items():
                in_use[key] = in_use.get(key) or pages not in switches or is_on(switches[pages])
        for key, is_used in in_use.items():
            root = root_of(part := self.part.rels[key].target_part)
            mark = f"[unused {'header' if name(root) == 'hdr' else 'footer'}] "
            for line in _Story(self, part).lines(root):
                yield line if is_used or not line else mark + line

    def _notes(self) -> Iterator[str]:
        for kind in "footnote", "endnote":
            referred = {attribute(r, "id") for r in self.part.element.iter(f"{{*}}{kind}Reference")}
            for part in related(self.part, f"{kind}s"):
                story = _Story(self, part)
                for note in find_all(root_of(part), kind):
                    label = self.note_labels.get((kind, key := attribute(note, "id")))
                    is_removed = label is None and key in referred
                    if attribute(note, "type", "normal") == "normal" and not is_removed:
                        yield from _labelled(label or "", story.lines(note))

    def _comments(self) -> Iterator[str]:
        for part in related(self.part, "comments"):
            for comment in find_all(root_of(part), "comment"):
                about = closed_up("".join(self.commented.get(attribute(comment, "id"), [])))
                about = about if len(about) <= 80 else f"{about[:79]}…"
                label = f"comment by {attribute(comment, 'author') or 'unknown'}"
                label += f' on "{about}"' if about else ""
                yield from _labelled(f"[{label}]", _Story(self, part).lines(comment))


class _Story:
    """Reads one flow of text: the body, a header, the footnotes or a comment."""

    def __init__(self, reader: Reader, part: Any) -> None:
        self._reader, self._part = reader, part
        self._lists = ListNumbers(reader.numbering, reader.styles)
        self._open_comments: set[str] = set()

    def lines(self, container: Any, remark: str = "") -> list[str]:
        lines: list[str] = []
        carried: list[_Span] = []  # The text of paragraphs whose end was deleted.
        for node in children(container):
            if name(node) != "p":
                lines += self._block(node, remark)
                continue
            line = _Line(self._reader.styles.of_paragraph(node), carried)
            self._inline(node, line, remark)
            end_is_deleted = _change(find(node, "pPr/rPr")).startswith("deleted")
            carried = line.spans if end_is_deleted and not self._reader.markup else []
            if not end_is_deleted:
                lines += self._numbered(node, line)
            elif self._reader.markup:
                lines.append(_written(line.spans))
            lines += line.attached
        return [*lines, _written(carried)] if carried else lines

    def _numbered(self, paragraph: Any, line: _Line) -> list[str]:
        text = _written(line.spans)
        if find(paragraph, "pPr/sectPr") is not None:
            self._reader.note_numbers.next_section()
            if not text:
                return [""]
        label = self._lists.label(paragraph)
        is_hidden = RunFormat(find(paragraph, "pPr"), line.style, self._reader.styles).hidden
        return [] if is_hidden and not text else [label + text]

    def _block(self, node: Any, remark: str) -> list[str]:
        match name(node):
            case "altChunk":
                return ["[embedded document: convert the file to PDF to read it]"]
            case "oMathPara" | "oMath":
                return [equation_text(node)]
            case "commentRangeStart" | "commentRangeEnd":
                self._mark_comment(node)
            case "tc":
                self._reader.cells[node] = [] if _is_covered(node) else self.lines(node, remark)
                return self._reader.cells[node]
        remark = _change(find(node, "trPr")) or _remark(node) or remark
        return self.lines(node, remark) if self._is_shown(remark) else []

    def _is_shown(self, remark: str) -> bool:
        return self._reader.markup or not remark.startswith(_UNSEEN)

    def _inline(self, parent: Any, line: _Line, remark: str) -> None:
        for node in children(parent):
            match name(node):
                case "r":
                    self._run(node, line, remark)
                case "oMath" | "oMathPara":
                    self._add(line, _Span(set_apart(equation_text(node)), remark))
                case "commentRangeStart" | "commentRangeEnd":
                    self._mark_comment(node)
                case "fldSimple":
                    line.fields.append(Field(None, attribute(node, "instr"), in_result=True))
                    self._inline(node, line, remark)
                    self._end_field(line, remark)
                case "hyperlink":
                    self._inline(node, line, remark)
                    if link := self._part.rels.get(node.get(f"{RELATION}id")):
                        self._add_link(line, link.target_ref, remark)
                case kind if not kind.endswith("Pr"):
                    self._inline(node, line, _remark(node) or remark)

    def _run(self, run: Any, line: _Line, remark: str) -> None:
        form = RunFormat(run, line.style, self._reader.styles)
        remark = "hidden" if form.hidden else remark
        for node in children(run):
            if text := form.characters(node):
                self._add(line, _Span(text, remark, form.shift, form.struck))
            elif name(node) in ("fldChar", "instrText"):
                self._field_part(node, line, remark)
            elif name(node) != "rPr" and self._is_shown(remark):
                self._object(node, line, remark)

    def _object(self, node: Any, line: _Line, remark: str) -> None:
        """Read what a run holds besides text, at any depth."""
        match name(node):
            case "footnoteReference" | "endnoteReference":
                self._add(line, _Span(self._note_label(node), remark))
            case "commentReference":  # One that marks no text is about the words before it.
                before = _written(line.spans).split()[-6:]
                self._reader.commented.setdefault(attribute(node, "id"), [" ".join(before)])
            case "ruby":
                self._inline(find(node, "rubyBase"), line, remark)
                self._add(line, _Span(f"({''.join(find(node, 'rt').itertext())})", remark))
            case "txbxContent":
                line.attached += self.lines(node, remark)
            case "chart" | "relIds":
                line.attached += graphic_lines(self._part, node)
            case "textpath" if node.get("string"):  # WordArt, and so watermarks.
                line.attached.append(node.get("string"))
            case "p" if node.tag == f"{DRAWING}p":
                line.attached.append(paragraph_text(node))
            case "control":
                self._add(line, _Span(control_text(self._part, node), remark))
            case "OLEObject":
                self._add(line, _Span(f"[embedded object: {attribute(node, 'ProgID')}]", remark))
            case _ if not is_true(attribute(find(node, "docPr"), "hidden")):
                for child in children(node):
                    self._object(child, line, remark)

    def _note_label(self, reference: Any) -> str:
        kind = name(reference).removesuffix("Reference")
        has_own_mark = is_true(attribute(reference, "customMarkFollows"))
        label = "" if has_own_mark else f"[^{self._reader.note_numbers.label(kind)}]"
        self._reader.note_labels[kind, attribute(reference, "id")] = label
        return label

    def _field_part(self, node: Any, line: _Line, remark: str) -> None:
        step = attribute(node, "fldCharType")
        if step == "begin":
            line.fields.append(Field(find(node, "ffData")))
        elif not line.fields:  # It began in an earlier paragraph, as a table of contents does.
            return
        elif step == "separate":
            line.fields[-1].in_result = True
        elif step == "end":
            self._end_field(line, remark)
        else:
            line.fields[-1].instruction += node.text or ""

    def _end_field(self, line: _Line, remark: str) -> None:
        if line.fields:
            ended = line.fields.pop()
            self._add(line, _Span(ended.unstored_result(), remark))
            self._add_link(line, ended.link(), remark)

    def _add_link(self, line: _Line, target: str, remark: str) -> None:
        if self._reader.markup and target:
            self._add(line, _Span(f" <{target}>", remark))

    def _add(self, line: _Line, span: _Span) -> None:
        if span.text and self._is_shown(span.remark) and all(f.in_result for f in line.fields):
            line.spans.append(span if self._reader.markup else span._replace(remark=""))
            for enclosing in line.fields:
                enclosing.has_result = True
            for key in self._open_comments:
                self._reader.commented.setdefault(key, []).append(span.text)

    def _mark_comment(self, node: Any) -> None:
        if name(node) == "commentRangeStart":
            self._open_comments.add(attribute(node, "id"))
        else:
            self._open_comments.discard(attribute(node, "id"))


def _remark(node: Any) -> str:
    change = _CHANGES.get(name(node))
    return f"{change} by {attribute(node, 'author') or 'unknown'}" if change else ""


def _change(properties: Any) -> str:
    """Return the tracked change of a table row, or of a paragraph's end. Deleting comes last."""
    return min(filter(None, map(_remark, [] if properties is None else properties)), default="")


def _is_covered(cell: Any) -> bool:
    """Word shows only the first cell of those that are merged, whatever the others hold."""
    merges = find_all(cell, "tcPr/vMerge") + find_all(cell, "tcPr/hMerge")
    return any(attribute(merge, "val") != "restart" for merge in merges)


def _written(spans: list[_Span]) -> str:
    texts = []
    for (remark, shift, struck), alike in groupby(spans, lambda span: span[1:]):
        text = styled("".join(span.text for span in alike), shift, struck)
        texts.append(f"[{remark}: {text}]" if remark else text)
    return closed_up("".join(texts))


def _labelled(label: str, lines: list[str]) -> list[str]:
    return [f"{label} {line.strip()}".strip() for line in lines if line.strip()]
