"""The media type of office formats, and what `read` advises for them."""

import pytest

ZIP = b"PK\x03\x04\x14\0\0\0"
COMPOUND = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16)
HEIC = b"\0\0\0\x18ftypheic\0\0\0\0"
OFFICE = "application/vnd.openxmlformats-officedocument."
MICROSOFT = "application/vnd.ms-"


@pytest.mark.parametrize(
    ("path", "data", "mime", "advice"),
    [
        ("a.doc", COMPOUND, "application/msword", "--convert-to docx"),
        ("a.dot", COMPOUND, "application/msword", "--convert-to docx"),
        ("a.docx", ZIP, OFFICE + "wordprocessingml.document", "python-docx"),
        ("a.dotx", ZIP, OFFICE + "wordprocessingml.template", "--convert-to docx"),
        ("a.docm", ZIP, MICROSOFT + "word.document.macroEnabled.12", "--convert-to docx"),
        ("a.xls", COMPOUND, MICROSOFT + "excel", "calamine"),
        ("a.xlsx", ZIP, OFFICE + "spreadsheetml.sheet", "calamine"),
        ("locked.xlsx", COMPOUND, OFFICE + "spreadsheetml.sheet", "msoffcrypto"),
        ("a.XLSB", ZIP, MICROSOFT + "excel.sheet.binary.macroEnabled.12", "calamine"),
        ("a.ppt", COMPOUND, MICROSOFT + "powerpoint", "--convert-to pptx"),
        ("a.ppsx", ZIP, OFFICE + "presentationml.slideshow", "--convert-to pptx"),
        ("a.ott", ZIP, "application/vnd.oasis.opendocument.text-template", "--convert-to docx"),
        ("a.msg", COMPOUND, MICROSOFT + "outlook", "extract_msg"),
        ("photo.jpg", HEIC, "image/heic", "view"),
        ("part-0", b"PAR1\x15\0", "application/vnd.apache.parquet", "read_parquet"),
        ("clip.ts", b"G@\0\x10\0", "video/mp2t", "ffmpeg"),
        ("main.ts", b"let a = 1", "text/x-typescript", None),
        ("graph.dot", b"digraph {}", "text/vnd.graphviz", None),
        ("letter.doc", rb"{\rtf1 Dear}", "application/rtf", None),
        ("a.eml", b"Subject: a", "message/rfc822", None),
    ],
)
def test_a_format_has_its_type_and_read_says_what_opens_it(chat, path, data, mime, advice):
    assert chat.upload({path: data})["files"][0]["mime"] == mime
    result = chat.call("read", path=path)
    if advice:
        assert result["error"]["code"] == "not_text"
        assert advice in result["error"]["message"]
    else:
        assert result["text"] == data.decode()
