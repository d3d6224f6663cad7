"""Turns symbol fonts and raised or lowered text into the characters that a reader sees."""

import re

UNKNOWN = "\ufffd"
FIGURES, RAISED, LOWERED = "0123456789+-−=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎"

# For each font, stretches of characters by the code of the first.
_STRETCHES = {
    "symbol": {
        0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
        0x60: "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
        0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
        0xF1: "⟩∫",
    },
    "wingdings": {
        0x20: " ✏✂✁👓🔔📖🕯☎✆✉✉",
        0x36: "⌛⌨",
        0x3E: "✇✍✍✌👌👍👎☜☞☝☟✋☺😐☹💣☠⚐⚑✈☼💧❄",
        0x6C: "●❍■☐☐☐☐⬧⧫◆❖⬥☒",
        0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
        0x9E: "·•▪○○○◉◎○▪☐",
        0xAA: "✦★✶✴✹✵",
        0xD7: "⮘➢⮙⮛",
        0xDF: "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳",
        0xFB: "✗✓☒☑",
    },
    "wingdings 2": {0x20: " ", 0x4F: "✗✓☒☑☒☒", 0x97: "•●", 0x99: "○", 0xA2: "■☐"},
    "wingdings 3": {0x20: " ", 0x70: "▲▼△▽◀▶◁▷", 0x7C: "◂▸"},
    "webdings": {0x20: " ", 0x33: "◀▶▲▼", 0x61: "✓", 0x63: "☐", 0x67: "■", 0x6E: "●", 0x72: "✗"},
}
_FONTS = {
    font: {code: sign for first, signs in table.items() for code, sign in enumerate(signs, first)}
    for font, table in _STRETCHES.items()
}
_MEANINGFUL_BULLETS = set("☐☑☒□❏❑✓✔✗✘✅❌")
_ORDINAL_ENDING = re.compile(r"\s*(st|nd|rd|th|er|re|e|ème|o|a|[\W_]*)\s*")


def in_font(text: str, font: str, only_private: bool = False) -> str:
    """Return what a font draws, one character for each. Symbol fonts also answer from U+F000."""
    signs = _FONTS.get(font.lower())
    if signs is None:
        return text
    pattern = "[\uf020-\uf0ff]" if only_private else "[\x20-\xff\uf020-\uf0ff]"
    return re.sub(pattern, lambda found: signs.get(ord(found[0]) & 0xFF, UNKNOWN), text)


def bullet(text: str, font: str) -> str:
    """Return a bullet that says something, such as a tick, or nothing for a mere ornament."""
    sign = in_font(text, font)
    return sign if sign in _MEANINGFUL_BULLETS or len(sign) > 1 else ""


def shifted_figures(text: str, shift: int) -> str:
    """Raise (shift > 0) or lower text that consists of figures, one character for each."""
    if not shift or text.strip(FIGURES + " "):
        return text
    return text.translate(str.maketrans(FIGURES, RAISED if shift > 0 else LOWERED))


def styled(text: str, shift: int, struck: bool) -> str:
    """Write out the formatting that changes what text means: 10⁶, x^(n), ~~void~~."""
    if shift and (figures := shifted_figures(text, shift)) != text:
        text = figures
    elif shift and not _ORDINAL_ENDING.fullmatch(text):
        text = f"{'^' if shift > 0 else '_'}({text})"
    return f"~~{text}~~" if struck and text.strip() else text
