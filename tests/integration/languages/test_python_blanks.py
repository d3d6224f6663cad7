"""A template opens the blank document and deck ahead. No program can tell that from its files."""

import pytest

MAKERS = {
    "docx": ("docx.Document", "made.add_paragraph('mark', 'List Bullet')"),
    "pptx": ("pptx.Presentation", "made.slides.add_slide(made.slide_layouts[1])"),
}
DIGESTS = """
import hashlib, io, zipfile, {library}
def digest(made):
    made.save(file := io.BytesIO())
    archive = zipfile.ZipFile(file)
    return hashlib.sha256(repr([(n, archive.read(n)) for n in archive.namelist()]).encode())
for _ in range(2):
    made = {maker}()
    print(digest(made).hexdigest())
    {change}
    print(digest(made).hexdigest())
"""
COLD = {"PYTHONHASHSEED": "1"}


@pytest.mark.parametrize("library", MAKERS)
def test_every_blank_is_as_a_new_interpreter_makes_it(chat, library):
    maker, change = MAKERS[library]
    code = DIGESTS.format(library=library, maker=maker, change=change)
    blank, changed, *again = chat.run(code, env=COLD)["stdout"].split()
    assert blank != changed and again == [blank, changed]
    for _ in range(2):
        assert chat.output(code).split() == [blank, changed] * 2


@pytest.mark.parametrize("library", MAKERS)
def test_only_the_first_blank_is_not_read_from_its_file(chat, library):
    code = f"""
        import sys, {library}
        opened = []
        sys.addaudithook(lambda event, details: event == "open" and opened.append(details[0]))
        for _ in range(2):
            {MAKERS[library][0]}()
            print(any(str(path).endswith("default.{library}") for path in opened))
    """
    assert chat.output(code) == "False\nTrue\n"


def test_a_programs_own_classes_are_used(chat):
    part = """
        import docx
        from docx.opc.constants import CONTENT_TYPE
        from docx.parts.document import DocumentPart
        class Mine(DocumentPart): pass
        docx.opc.part.PartFactory.part_type_for[CONTENT_TYPE.WML_DOCUMENT_MAIN] = Mine
        print(type(docx.Document().part).__name__)
    """
    element = """
        import pptx
        from pptx.oxml.presentation import CT_Presentation
        class Mine(CT_Presentation): pass
        pptx.oxml.register_element_cls("p:presentation", Mine)
        print(type(pptx.Presentation().element).__name__)
    """
    assert chat.output(part) == chat.output(element) == "Mine\n"


@pytest.mark.parametrize("library", MAKERS)
def test_a_missing_file_fails_as_in_a_new_interpreter(chat, library):
    code = f"import {library}; {MAKERS[library][0]}('absent.{library}')"
    warm, cold = chat.run(code)["stderr"], chat.run(code, env=COLD)["stderr"]
    assert "PackageNotFoundError" in warm and warm == cold
