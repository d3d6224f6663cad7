"""Lists and fills the fields of a PDF form."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pymupdf
from pdf_labels import label

_KINDS = {
    pymupdf.PDF_WIDGET_TYPE_TEXT: "text",
    pymupdf.PDF_WIDGET_TYPE_CHECKBOX: "checkbox",
    pymupdf.PDF_WIDGET_TYPE_RADIOBUTTON: "radio",
    pymupdf.PDF_WIDGET_TYPE_COMBOBOX: "choice",
    pymupdf.PDF_WIDGET_TYPE_LISTBOX: "choice",
}
_OFF = "Off"


def form_fields(pdf: Any) -> dict[str, dict[str, Any]]:
    """Return each field by its name: its kind, label, first page, value and options."""
    fields: dict[str, dict[str, Any]] = {}
    for page, widget in _widgets(pdf):
        kind = _KINDS[widget.field_type]
        field = fields.setdefault(
            widget.field_name,
            {"kind": kind, "label": widget.field_label, "page": page.number + 1, "value": None},
        )
        if kind == "text":
            field["value"] = widget.field_value
        elif kind == "choice":
            field |= {"value": widget.field_value, "options": list(_choices(widget))}
        else:
            state = _decoded(_on_state(widget))
            field["options"] = list(dict.fromkeys([*field.get("options", []), state]))
            if pdf.xref_get_key(widget.xref, "AS")[1] not in ("null", f"/{_OFF}"):
                field["value"] = state
    return fields


def fill_form(pdf: Any, values: Mapping[str, object]) -> None:
    """Set fields by name. A box takes True, False or an option. A mistake changes nothing."""
    fields = form_fields(pdf)
    if unknown := [name for name in values if name not in fields]:
        advice = f"it has {list(fields)}" if fields else "it has none, so write on its pages"
        raise KeyError(f"the form has no field {unknown}; {advice}")
    widgets = defaultdict(list)
    for page, widget in _widgets(pdf):
        widgets[widget.field_name].append((page, widget))  # A widget dies with its page.
    texts = {
        name: _checked(name, value, fields[name], widgets[name][0][1])
        for name, value in values.items()
    }
    undrawn = []
    for name, text in texts.items():
        if fields[name]["kind"] in ("checkbox", "radio"):
            _press(pdf, [widget for _, widget in widgets[name]], text)
            continue
        for _, widget in widgets[name]:
            shown = {stored: key for key, stored in _choices(widget).items()}.get(text, text)
            # MuPDF draws other scripts outside the field, where they cannot be seen.
            is_western = all(character <= "\xff" for character in shown)
            _draw(widget, shown if is_western else "")
            pdf.xref_set_key(_field_of(pdf, widget), "V", pymupdf.get_pdf_str(text))
            undrawn += [] if is_western else [(widget, shown)]
    for widget, shown in undrawn:
        _draw_any_script(pdf, widget, shown)
    # Acrobat would show the old values of an XFA copy of the form instead.
    if texts and pdf.xref_get_key(pdf.pdf_catalog(), "AcroForm/XFA")[0] != "null":
        _drop_xfa(pdf)


def _widgets(pdf: Any) -> Iterator[tuple[Any, Any]]:
    for page in pdf:
        for widget in page.widgets(types=list(_KINDS)):
            yield page, widget


def _choices(widget: Any) -> dict[str, str]:
    """Return the value that is stored for each option that is shown."""
    options = widget.choice_values or []
    return dict((one, one) if isinstance(one, str) else (one[1], one[0]) for one in options)


def _on_state(widget: Any) -> str:
    states = [state for kind in widget.button_states().values() for state in kind or []]
    return next((state for state in states if state != _OFF), "Yes")


def _decoded(state: str) -> str:
    raw = re.sub(rb"#(\w\w)", lambda found: bytes.fromhex(found[1].decode()), state.encode())
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def _checked(name: str, value: object, field: dict[str, Any], widget: Any) -> str:
    """Return the text to store, or say why the field cannot take the value."""
    text, options = "" if value is None else str(value), field.get("options", [])
    if field["kind"] == "text":
        if 0 < widget.text_maxlen < len(text):
            raise ValueError(f"{name!r} takes at most {widget.text_maxlen} characters")
        return text
    if field["kind"] == "choice":
        choices = _choices(widget)
        is_free = widget.field_flags & pymupdf.PDF_CH_FIELD_IS_EDIT
        if not text or is_free or text in choices or text in choices.values():
            return choices.get(text, text)
    elif value is True and len(options) == 1:
        return str(options[0])
    elif value is False or text in ("", _OFF, *options):
        return text if text in options else _OFF
    raise ValueError(f"{name!r} cannot be {value!r}; its options are {options}")


def _press(pdf: Any, widgets: list[Any], option: str) -> None:
    """Switch one button of a field on and the others off, keeping the form's own drawings."""
    states = [_on_state(widget) for widget in widgets]
    chosen = next((state for state in states if _decoded(state) == option), _OFF)
    for widget, state in zip(widgets, states, strict=True):
        pdf.xref_set_key(widget.xref, "AS", f"/{state if state == chosen else _OFF}")
        pdf.xref_set_key(_field_of(pdf, widget), "V", f"/{chosen}")


def _field_of(pdf: Any, widget: Any) -> int:
    """A widget without a name of its own shows its parent's value."""
    if pdf.xref_get_key(widget.xref, "T")[0] != "null":
        return int(widget.xref)
    return int(pdf.xref_get_key(widget.xref, "Parent")[1].split()[0])


def _draw(widget: Any, text: str) -> None:
    """`widget.update` would rewrite the field's font and border, and cannot empty it."""
    mupdf, annotation = pymupdf.mupdf, widget._annot.this
    field = mupdf.pdf_annot_obj(annotation)
    mupdf.pdf_set_field_value(mupdf.pdf_annot_page(annotation).doc(), field, text, 1)
    mupdf.pdf_dict_dels(field, "I")  # The position of the former choice.
    mupdf.pdf_annot_request_resynthesis(annotation)
    mupdf.pdf_update_annot(annotation)


def _draw_any_script(pdf: Any, widget: Any, text: str) -> None:
    """Add text to an empty field's drawing. It enters the file by way of a temporary page."""
    drawing = int(pdf.xref_get_key(widget.xref, "AP/N")[1].split()[0])
    box = pymupdf.Rect(*map(float, pdf.xref_get_key(drawing, "BBox")[1].strip("[]").split()))
    room = pymupdf.Rect(2, 0, box.width - 2, box.height)
    across = {"1": 0.5, "2": 1}.get(pdf.xref_get_key(widget.xref, "Q")[1], 0)
    down = 0 if widget.field_flags & pymupdf.PDF_TX_FIELD_IS_MULTILINE else 0.5
    sheet = label(text, room, (across, down), widget.text_fontsize or 11)
    value = pdf.new_page().show_pdf_page(room, sheet)
    pdf.delete_page(-1)
    pdf.xref_set_key(drawing, "Resources/XObject/Value", f"{value} 0 R")
    pdf.update_stream(drawing, pdf.xref_stream(drawing) + b" q 1 0 0 1 2 0 cm /Value Do Q")


def _drop_xfa(pdf: Any) -> None:
    kind, form = pdf.xref_get_key(pdf.pdf_catalog(), "AcroForm")
    if kind == "xref":
        pdf.xref_set_key(int(form.split()[0]), "XFA", "null")
    else:
        pdf.xref_set_key(pdf.pdf_catalog(), "AcroForm/XFA", "null")
