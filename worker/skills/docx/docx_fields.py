"""Shows the fields whose result Word does not store: form fields, symbols and counters."""

import re
from dataclasses import dataclass
from typing import Any

from office_shared.markup import attribute, find, find_all, is_on, value
from office_shared.symbols import in_font

# Word works these out as it lays out the page, so only their name can be shown.
_COMPUTED = {"PAGE", "NUMPAGES", "SECTIONPAGES", "DATE", "TIME", "SEQ", "REF", "PAGEREF", "TOC"}
_COMPUTED |= {"AUTONUM", "AUTONUMLGL", "AUTONUMOUT", "LISTNUM", "EQ", "MERGEFIELD", "STYLEREF"}


@dataclass
class Field:
    """A field that is being read: first its instruction, which is not seen, then its result."""

    form: Any = None
    instruction: str = ""
    in_result: bool = False
    has_result: bool = False

    def unstored_result(self) -> str:
        if self.has_result:
            return ""
        if (box := find(self.form, "checkBox")) is not None:
            state = find_all(box, "checked") or find_all(box, "default")
            return "☒" if any(map(is_on, state)) else "☐"
        if (menu := find(self.form, "ddList")) is not None:
            entries = dict(enumerate(find_all(menu, "listEntry")))
            return attribute(
                entries.get(int(value(menu, "result", value(menu, "default", "0")))), "val"
            )
        if symbol := re.match(r"\s*SYMBOL\s+(0x[0-9a-f]{1,4}|\d{1,5})", self.instruction, re.I):
            font = re.search(r'\\f\s*"([^"]*)"', self.instruction)
            code = int(symbol[1], 16 if "x" in symbol[1].lower() else 10)
            return in_font(chr(code), font[1] if font else "")
        kind, _, rest = self.instruction.strip().partition(" ")
        if kind.upper() in ("MACROBUTTON", "GOTOBUTTON"):
            return rest.strip().partition(" ")[2]
        return f"{{{self.instruction.strip()}}}" if kind.upper() in _COMPUTED else ""

    def link(self) -> str:
        found = re.match(r'\s*HYPERLINK\s+"([^"]+)"', self.instruction, re.I)
        return found[1] if found else ""
