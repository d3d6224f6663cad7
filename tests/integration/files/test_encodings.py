"""`read` and `edit` on text that is not UTF-8, and their `encoding` field."""

import pytest

from support import outcome

SAMPLES = [
    ("windows-1251", "cp1251", "город", "река"),
    ("CP1250", "cp1250", "Łódź", "Gdańsk"),
    ("GBK", "gbk", "城市", "河流"),
    ("Shift_JIS", "shift_jis", "表示", "ソフト"),
    ("CP932", "cp932", "髙橋①", "②"),
    ("EUC-KR", "euc_kr", "도시", "서울"),
    ("BIG5", "big5", "許功蓋", "臺北"),
    ("KOI8-R", "koi8_r", "город", "река"),
    ("CP1255", "cp1255", "עיר", "נהר"),
    ("CP1258", "cp1258", "đêm", "mưa"),
    ("ISO-2022-JP", "iso2022_jp", "東京", "大阪"),
    ("UTF-16BE", "utf-16-be", "город", "😀"),
    ("UTF-32LE", "utf-32-le", "город", "😀"),
    ("IBM037", "cp037", "Maß", "Öl"),
    ("utf8", "utf-8", "город", "😀"),
]


def call(chat, op, data, **fields):
    chat.upload({"f.txt": data})
    return chat.call(op, path="f.txt", **fields)


def refusal(chat, code, op, data, **fields):
    result = call(chat, op, data, **fields)
    assert outcome(result) == ("rejected", code)
    assert chat.download("f.txt") == data
    return result["error"]["message"]


@pytest.mark.parametrize(("name", "codec", "word", "other"), SAMPLES, ids=[s[0] for s in SAMPLES])
def test_a_named_encoding_is_read_and_written(chat, name, codec, word, other):
    text = f"{word};1\r\n{word};2\r\n{word}"
    result = call(chat, "read", text.encode(codec), encoding=name)
    assert (result["text"], result["encoding"], result["warnings"]) == (text, name, [])
    result = chat.call("edit", path="f.txt", old=f"{word};2", new=f"{other};3\nx", encoding=name)
    assert (f"+{other};3" in result["diff"], result["warnings"]) == (True, [])
    assert chat.download("f.txt") == f"{word};1\r\n{other};3\r\nx\r\n{word}".encode(codec)


@pytest.mark.parametrize(("codec", "word"), [sample[1:3] for sample in SAMPLES[:4]])
def test_taking_a_file_for_windows_1252_is_said(chat, codec, word):
    data = f"{word};1\n".encode(codec)
    read = call(chat, "read", data)
    edit = chat.call("edit", path="f.txt", old=";1", new=";2")
    [warning] = read["warnings"]
    assert "taken for Windows-1252" in warning and "set encoding" in warning
    assert (read["encoding"], edit["warnings"]) == ("WINDOWS-1252", [warning])
    assert chat.download("f.txt") == data.replace(b";1", b";2")
    assert "set encoding" in refusal(chat, "invalid_job", "edit", data, old=";1", new=word)


@pytest.mark.parametrize(
    ("name", "codec", "mark"),
    [
        ("UTF-8", "utf-8", b""),
        (None, "utf-8", b"\xef\xbb\xbf"),
        (None, "utf-16-le", b"\xff\xfe"),
        ("GBK", "gbk", b""),
    ],
)
def test_a_cut_last_character_is_left_out_of_the_text_and_stays_in_the_file(
    chat, name, codec, mark
):
    result = call(chat, "read", mark + "城市 1\n河流".encode(codec)[:-1], encoding=name)
    assert result["text"] == "城市 1\n河"
    assert "ends within a character" in result["warnings"][0]
    chat.call("edit", path="f.txt", old="1", new="é", encoding=name)
    assert chat.download("f.txt") == mark + "城市 é\n河流".encode(codec)[:-1]


def test_cut_utf_8_is_not_mixed_with_windows_1252(chat):
    data = "Größe 5 €".encode()[:-1]
    assert "set encoding to UTF-8" in call(chat, "read", data)["warnings"][0]
    assert "set encoding" in refusal(chat, "invalid_job", "edit", data, old="5", new="fünf")
    call(chat, "edit", b"5 caf\xe9", old="5", new="fünf")
    assert chat.download("f.txt") == b"f\xfcnf caf\xe9"


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("utf-8", "UTF-8"),
        ("UTF-16", "UTF-16LE"),
        ("utf-16", "UTF-16BE"),
        ("UTF-16BE", "UTF-16BE"),
        ("UTF-32", "UTF-32LE"),
        ("UTF-32", "UTF-32BE"),
        ("GB18030", "GB18030"),
    ],
)
def test_a_byte_order_mark_is_no_part_of_the_text_and_is_kept(chat, name, used):
    result = call(chat, "read", "\ufeffä1".encode(used), encoding=name)
    assert (result["text"], result["encoding"], result["warnings"]) == ("ä1", used, [])
    chat.call("edit", path="f.txt", old="ä", new="ö", encoding=name)
    assert chat.download("f.txt") == "\ufeffö1".encode(used)


def test_a_mark_that_is_missing_or_contradicts_the_name_is_said(chat):
    result = call(chat, "edit", "ä1".encode("utf-16-le"), old="1", new="2", encoding="UTF-16")
    assert "taken for UTF-16LE" in result["warnings"][0]
    assert chat.download("f.txt") == "ä2".encode("utf-16-le")
    result = call(chat, "read", "\ufeffä".encode(), encoding="CP1251")
    assert "mark of UTF-8, but was read as CP1251" in result["warnings"][0]


@pytest.mark.parametrize(
    ("name", "data", "old", "new", "expected"),
    [
        # EEE0 and FBFC are one character, as are 8790 and 81E0.
        (
            "CP932",
            b"\xee\xe0\xfb\xfc\x82\xa0\x87\x90",
            "あ",
            "い",
            b"\xee\xe0\xfb\xfc\x82\xa2\x87\x90",
        ),
        ("CP932", b"\xee\xe0a\r\n\xee\xe0a", "髙a", "髙\n", b"\xee\xe0\r\n\r\n\xee\xe0\r\n"),
        ("BIG5", b"\xa2\xcc 1 \xa4\x51", "1", "22", b"\xa2\xcc 22 \xa4\x51"),
        # An accent as a byte of its own, as Windows writes Vietnamese.
        ("CP1258", b"ca\xec mo\xect ca\xec", "t", "n", b"ca\xec mo\xecn ca\xec"),
        # The second byte of the first character is an X.
        ("SHIFT_JIS", b"\x83X X", "X", "~\\", b"\x83X ~\\"),
        ("cp1252", b"\x81 1", "1", "€", b"\x81 \x80"),
    ],
)
def test_bytes_outside_the_edit_stay(chat, name, data, old, new, expected):
    call(chat, "edit", data, old=old, new=new, all=True, encoding=name)
    assert chat.download("f.txt") == expected


@pytest.mark.parametrize(
    ("name", "data", "character"),
    [
        ("CP1251", b"a1", "ü"),
        ("GBK", b"a1", "😀"),
        ("CP932", b"\xee\xe0a1", "é"),
        ("EUC-JP", b"a1", "¥"),  # iconv writes a backslash for it
        ("CP1250", b"a1", "\U000e0041"),  # and nothing for this
    ],
)
def test_a_character_that_the_encoding_lacks_is_refused(chat, name, data, character):
    message = refusal(chat, "invalid_job", "edit", data, old="a", new=character, encoding=name)
    assert f'is in {name}, which cannot hold "{character}"' in message


def test_an_edit_that_would_change_its_neighbours_is_refused(chat):
    """The shift back is to JIS X 0201, so the last byte is ¥, and would become a backslash."""
    data = b"\x1b$BEl\x1b(J1\\"
    fields = {"old": "1", "new": "京", "encoding": "ISO-2022-JP"}
    assert "convert the file to UTF-8" in refusal(chat, "invalid_job", "edit", data, **fields)


@pytest.mark.parametrize(
    "name", ["klingon", "", " ", "CP1251//IGNORE", "\x1b", "é" * 5000], ids=len
)
def test_an_unknown_name_is_refused(chat, name):
    for op, fields in {"read": {}, "edit": {"old": "a", "new": "b"}}.items():
        assert "is unknown" in refusal(chat, "invalid_job", op, b"a", encoding=name, **fields)


@pytest.mark.parametrize(
    ("name", "data"), [("UTF-8", b"a\n\xe9 b"), ("GBK", b"a\n\xff b"), ("CP1251", b"a\n\x98")]
)
def test_a_byte_that_is_invalid_in_the_named_encoding_is_pointed_out(chat, name, data):
    for op, fields in {"read": {}, "edit": {"old": "a", "new": "b"}}.items():
        message = refusal(chat, "not_text", op, data, encoding=name, **fields)
        assert f"not valid {name}: byte 3 (0x{data[2]:02X}), in line 2" in message


def test_not_text_names_the_field(chat):
    assert "name that in encoding" in refusal(chat, "not_text", "read", "ab".encode("utf-16-le"))
    refusal(chat, "not_text", "read", b"PK\3\4\0\0", encoding="ISO-8859-1")
    refusal(chat, "not_text", "read", b"\x7f\0\0\0", encoding="UCS-4BE")
