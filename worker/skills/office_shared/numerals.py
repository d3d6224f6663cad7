"""Writes the number of a list item or a note in each of Word's formats."""

from collections.abc import Callable
from functools import partial
from string import ascii_lowercase

# Letters and Roman numerals grow with the number, so larger ones are written in digits.
_LARGEST_SPELLED = 9999
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ORDINAL_ENDINGS = {"one": "first", "two": "second", "three": "third", "ve": "fth"}
_ORDINAL_ENDINGS |= {"eight": "eighth", "nine": "ninth", "y": "ieth", "": "th"}
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
_CHINESE = "〇一二三四五六七八九"


def numeral(number: int, kind: str) -> str:
    """Write a number in a format such as "lowerRoman". One that is not known gives digits."""
    if kind == "none":
        return ""
    if kind.startswith("0"):  # A custom format is named by its start: "001, 002, 003, ...".
        return str(number).zfill(len(kind.partition(",")[0]))
    if kind == "decimalZero":
        return f"{number:02}"
    return _FORMATS.get(kind, str)(number) if 0 < number <= _LARGEST_SPELLED else str(number)


def _letters(alphabet: str, number: int) -> str:
    """After z come aa, bb and cc."""
    rounds, index = divmod(number - 1, len(alphabet))
    return alphabet[index] * (rounds + 1)


def _signs(signs: str, number: int) -> str:
    return signs[number - 1] if number <= len(signs) else str(number)


def _digits(digits: str, number: int) -> str:
    return "".join(digits[int(digit)] for digit in str(number))


def _roman(number: int) -> str:
    text = ""
    for letters, worth in _ROMAN.items():
        times, number = divmod(number, worth)
        text += letters * times
    return text


def _ordinal(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def _words(number: int) -> str:
    if number < 20:
        return _UNITS[number]
    if number < 100:
        return _TENS[number // 10 - 2] + (f"-{_UNITS[number % 10]}" if number % 10 else "")
    size, word = (100, "hundred") if number < 1000 else (1000, "thousand")
    return f"{_words(number // size)} {word}" + (f" {_words(number % size)}" * bool(number % size))


def _ordinal_words(number: int) -> str:
    words = _words(number)
    ending = next(ending for ending in _ORDINAL_ENDINGS if words.endswith(ending))
    return words.removesuffix(ending) + _ORDINAL_ENDINGS[ending]


def _chinese(number: int) -> str:
    if number >= 100:
        return _digits(_CHINESE, number)
    tens, units = divmod(number, 10)
    return _CHINESE[tens] * (tens > 1) + "十" * (tens > 0) + _CHINESE[units] * (units > 0)


def _twenty_from(first: str) -> Callable[[int], str]:
    return partial(_signs, "".join(chr(ord(first) + step) for step in range(20)))


_FORMATS: dict[str, Callable[[int], str]] = {
    "lowerLetter": partial(_letters, ascii_lowercase),
    "upperLetter": partial(_letters, ascii_lowercase.upper()),
    "lowerRoman": _roman,
    "upperRoman": lambda number: _roman(number).upper(),
    "ordinal": _ordinal,
    "cardinalText": lambda number: _words(number).capitalize(),
    "ordinalText": lambda number: _ordinal_words(number).capitalize(),
    "hex": "{:X}".format,
    "numberInDash": "- {} -".format,
    "chicago": partial(_letters, "*†‡§"),
    "decimalEnclosedCircle": _twenty_from("①"),
    "decimalEnclosedCircleChinese": _twenty_from("①"),
    "decimalEnclosedParen": _twenty_from("⑴"),
    "decimalEnclosedFullstop": _twenty_from("⒈"),
    "decimalFullWidth": partial(_digits, "０１２３４５６７８９"),
    "hindiNumbers": partial(_digits, "०१२३४५६७८९"),
    "thaiNumbers": partial(_digits, "๐๑๒๓๔๕๖๗๘๙"),
    "russianLower": partial(_letters, _RUSSIAN),
    "russianUpper": partial(_letters, _RUSSIAN.upper()),
    "hebrew1": partial(_signs, "אבגדהוזחטי"),
    "hebrew2": partial(_signs, "אבגדהוזחטיכלמנסעפצקרשת"),
    "arabicAlpha": partial(_letters, "أبتثجحخدذرزسشصضطظعغفقكلمنهوي"),
    "chineseCounting": _chinese,
    "chineseCountingThousand": _chinese,
    "japaneseCounting": _chinese,
    "taiwaneseCountingThousand": _chinese,
    "ideographDigital": partial(_digits, _CHINESE),
    "ideographTraditional": partial(_signs, "甲乙丙丁戊己庚辛壬癸"),
    "aiueoFullWidth": partial(_signs, "アイウエオカキクケコサシスセソタチツテトナニヌネノ"),
    "irohaFullWidth": partial(_signs, "イロハニホヘトチリヌルヲワカヨタレソツネナラム"),
    "ganada": partial(_signs, "가나다라마바사아자차카타파하"),
}
