"""The image's programs, fonts and locales, used as people type them."""

import pytest

from support import changes

DOCUMENTS = """
    import docx, pptx, xlsxwriter
    letter = docx.Document()
    for font in "Calibri", "Cambria", "Arial":
        letter.add_paragraph().add_run("Maß").font.name = font
    letter.save("my letter.docx")
    # XlsxWriter stores 0 as every formula's result.
    with xlsxwriter.Workbook("book.xlsx") as book:
        book.add_worksheet().write_row(0, 0, [2, 3, "=A1*B1", "=_xlfn.XLOOKUP(3,A1:B1,A1:B1)"])
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Plan"
    deck.save("deck.pptx")
"""
# Its section is a link to another file, and it has a macro that is to run when it is opened.
ACTIVE_DOCUMENT = """<?xml version="1.0"?>
<office:document office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.text"
 xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
 xmlns:script="urn:oasis:names:tc:opendocument:xmlns:script:1.0"
 xmlns:dom="http://www.w3.org/2001/xml-events"
 xmlns:ooo="http://openoffice.org/2004/office" xmlns:xlink="http://www.w3.org/1999/xlink">
<office:scripts><office:script script:language="ooo:Basic"><ooo:libraries>
<ooo:library-embedded ooo:name="Standard"><ooo:module ooo:name="M"><ooo:source-code>
Sub Main
MkDir "/sandbox/ran"
End Sub
</ooo:source-code></ooo:module></ooo:library-embedded></ooo:libraries></office:script>
<office:event-listeners><script:event-listener script:language="ooo:script"
 script:event-name="dom:load"
 xlink:href="vnd.sun.star.script:Standard.M.Main?language=Basic&amp;location=document"/>
</office:event-listeners></office:scripts>
<office:body><office:text><text:section text:name="s">
<text:section-source xlink:href="file:///sandbox/other.txt" text:filter-name="Text"/>
<text:p>stored</text:p></text:section></office:text></office:body></office:document>
"""
SCANS = {
    "fra": ("Lefèvre à Besançon", "DejaVu Sans"),
    "pol": ("Faktura za usługi", "DejaVu Sans"),
    "rus": ("Счет на оплату", "DejaVu Sans"),
    "chi_sim": ("中华人民共和国", "Noto Sans CJK SC"),
    "jpn": ("ありがとうございます", "Noto Sans CJK JP"),
    "ara": ("مرحبا بكم في المدينة", "Noto Sans Arabic"),
}


def quiet_output(chat, code, language="shell", **fields):
    result = chat.run(code, language, **fields)
    assert (result["stderr"], result["status"], result["warnings"]) == ("", "ok", [])
    return result["stdout"]


def test_soffice_converts_however_it_is_started_and_leaves_only_its_output(chat):
    chat.output(DOCUMENTS)
    script = """
        soffice --headless --convert-to pdf "my letter.docx" &
        libreoffice --convert-to csv --outdir out book.xlsx
        wait
        python -c 'import subprocess, sys; subprocess.run(sys.argv[1:], check=True)' \\
            /usr/bin/soffice -env:UserInstallation=file:///tmp/.own --convert-to pdf deck.pptx
    """
    result = chat.shell(script)
    assert (result["stderr"], result["status"], result["warnings"]) == ("", "ok", [])
    assert set(changes(result)) == {"my letter.pdf", "out/book.csv", "deck.pdf"}
    assert chat.download("out/book.csv") == b"2,3,6,3\n"
    found = chat.output('pdffonts "my letter.pdf"; pdftotext deck.pdf -', "shell")
    assert all(name in found for name in ("Carlito", "Caladea", "LiberationSans", "Plan"))


def test_soffice_neither_runs_a_documents_macro_nor_follows_its_link(chat):
    chat.upload({"a.fodt": ACTIVE_DOCUMENT, "other.txt": "linked"})
    assert quiet_output(chat, "soffice --convert-to txt a.fodt >/dev/null; ls; cat a.txt") == (
        "a.fodt\na.txt\nother.txt\n\ufeffstored\n"
    )


def test_pandoc_makes_a_pdf_without_latex_and_says_what_it_ignores(chat):
    chat.upload({"a.md": "---\ntitle: Łódź\n---\n\nText\n"})
    script = "pandoc a.md -o a.docx && pandoc a.docx -o a.pdf && pdftotext a.pdf -"
    assert quiet_output(chat, script).split() == ["Łódź", "Text"]
    result = chat.shell("pandoc a.md -o b.pdf --pdf-engine=xelatex -V geometry:margin=1in")
    assert (changes(result), "no LaTeX" in result["stderr"]) == ({"b.pdf": "created"}, True)


def test_video_pictures_and_pdfs_are_converted(chat):
    script = """
        set -e
        ffmpeg -v error -f lavfi -i testsrc=duration=1:size=64x48 a.mp4
        ffprobe -v error -show_entries stream=codec_name -of csv=p=0 a.mp4
        echo 'digraph { Invoice }' | dot -Tpng -Gdpi=300 | convert - -alpha off a.pdf
        qpdf --empty --pages a.pdf a.pdf -- b.pdf
        gs -q -sDEVICE=pdfwrite -o c.pdf b.pdf
        exiftool -s3 -PageCount c.pdf
        magick 'c.pdf[0]' -resize '40x30!' -format '%wx%h\\n' info:
    """
    assert quiet_output(chat, script) == "h264\n2\n40x30\n"


@pytest.mark.parametrize("language", SCANS)
def test_ocr_reads(chat, language):
    code = """
        import pytesseract, subprocess, sys
        language, text, font = sys.argv[1:]
        graph = f'graph {{ "{text}" [shape=plain, fontname="{font}"] }}'
        subprocess.run(["dot", "-Tpng", "-Gdpi=250", "-Gpad=0.2", "-oa.png"], input=graph.encode())
        print(pytesseract.image_to_string("a.png", lang=language, config="--psm 7"))
    """
    text, font = SCANS[language]
    read = quiet_output(chat, code, "python", args=[language, text, font])
    assert "".join(filter(str.isalpha, read)) == text.replace(" ", "")


def test_ocrmypdf_makes_a_scan_searchable(chat):
    script = """
        echo 'graph { "Invoice number seven" [shape=plain] }' | dot -Tpng -Gdpi=300 -Gpad=0.5 |
            convert - -alpha off -units PixelsPerInch -density 300 scan.pdf
        ocrmypdf --quiet scan.pdf text.pdf && pdftotext text.pdf -
    """
    assert quiet_output(chat, script).split() == ["Invoice", "number", "seven"]


def test_fonts_locales_and_time_zones_go_by_their_usual_names(chat):
    code = """
        import locale, time, zoneinfo
        from matplotlib import font_manager
        from PIL import ImageFont
        for name in "arial.ttf", "Arial.ttf", "arialbd.ttf", "calibri.ttf", "times.ttf", "cour.ttf":
            print(*ImageFont.truetype(name, 9).getname())
        open("/usr/share/fonts/truetype/liberation2/LiberationSans-Regular.ttf").close()
        print(font_manager.findfont("Cambria", fallback_to_default=False).split("/")[-1])
        for name in "en_US.UTF-8", "de_DE.UTF-8", "de_DE", "en_IN.utf8":
            locale.setlocale(locale.LC_ALL, name)
            print(f"{1234567:n}", time.strftime("%B", (2031, 3, 1, 0, 0, 0, 0, 1, 0)))
        print(zoneinfo.ZoneInfo("US/Eastern"))
    """
    assert quiet_output(chat, code, "python").splitlines() == [
        "Liberation Sans Regular",
        "Liberation Sans Regular",
        "Liberation Sans Bold",
        "Carlito Regular",
        "Liberation Serif Regular",
        "Liberation Mono Regular",
        "Caladea-Regular.ttf",
        "1,234,567 March",
        "1.234.567 März",
        "1.234.567 März",
        "12,34,567 March",
        "US/Eastern",
    ]


def test_capabilities_tell_of_what_is_really_there(chat):
    told = chat.call("capabilities")
    assert {"soffice", "pandoc", "dot", "ffmpeg", "tesseract", "jq"} <= set(told["programs"])
    assert (told["without"], set(SCANS) <= set(told["ocr_languages"])) == ([], True)
    assert {"ggplot2", "MASS", "tidyverse"} <= set(told["languages"]["r"]["libraries"])
    found = chat.output('command -v "$@"', "shell", args=list(told["programs"]))
    assert [path.split("/")[-1] for path in found.split()] == list(told["programs"])
    versions = chat.output("python -V; python3 -V", "shell").split()[1::2]
    assert versions == [told["languages"]["python"]["version"]] * 2
    assert versions[0].startswith("3.11.")
