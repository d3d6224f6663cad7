"""Makes attachments and opens downloads in the test's own process, outside any cell."""

import csv
import io
import zipfile

import docx
import openpyxl
import pptx
import pypdf
from PIL import Image
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def saved(document, *arguments, **options):
    """Return the bytes of anything that has a save(file) method."""
    buffer = io.BytesIO()
    document.save(buffer, *arguments, **options)
    return buffer.getvalue()


def make_xlsx(rows):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    return saved(book)


def make_image(size, colour, file_format="PNG"):
    return saved(Image.new("RGB", size, colour), file_format)


def make_pdf(pages, drawing=""):
    """Return an A4 PDF with a page for each text. `drawing` is PDF operators for every page."""
    writer = pypdf.PdfWriter()
    font = {"/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    for text in pages:
        lines = "".join(f"<{line.encode('cp1252').hex()}> Tj T* " for line in text.splitlines())
        content = DecodedStreamObject()
        content.set_data(f"BT /F1 14 Tf 24 TL 72 770 Td {lines}ET {drawing}".encode("cp1252"))
        page = writer.add_blank_page(595, 842)
        page.update(_pdf_object({"/Resources": {"/Font": {"/F1": {"/Type": "/Font"} | font}}}))
        page.replace_contents(content)
    buffer = io.BytesIO()
    writer.write(buffer)
    return buffer.getvalue()


def _pdf_object(value):
    if isinstance(value, str):
        return NameObject(value)
    return DictionaryObject({NameObject(key): _pdf_object(item) for key, item in value.items()})


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def csv_rows(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


def open_xlsx(data):
    return openpyxl.load_workbook(io.BytesIO(data))


def xlsx_rows(data):
    """Return the first sheet's values, with formulas as their text."""
    return [list(row) for row in open_xlsx(data).active.values]


def open_docx(data):
    return docx.Document(io.BytesIO(data))


def open_pptx(data):
    return pptx.Presentation(io.BytesIO(data))


def open_image(data):
    return Image.open(io.BytesIO(data))


def pdf_texts(data):
    return [page.extract_text().strip() for page in pypdf.PdfReader(io.BytesIO(data)).pages]


def zip_members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
