"""Typical work on made-up data, for warming a template. None of it changes a library's settings."""

import csv
import io
import json
from importlib import import_module
from typing import Any

from _sandpool_display import publish, text_of

ROWS = 6000
PLACES = ("North", "South", "East", "West")


def _table_text(rows: int) -> str:
    lines = (
        f"2024-{n % 12 + 1:02}-{n % 28 + 1:02},{PLACES[n % 4]},{n % 7 or ''},{n * 0.37:.2f},{n}\n"
        for n in range(rows)
    )
    return "day,place,units,price,serial\n" + "".join(lines)


def _table(rows: int, **options: object) -> Any:
    return import_module("pandas").read_csv(io.BytesIO(_table_text(rows).encode()), **options)


def text() -> None:
    rows = list(csv.DictReader(io.StringIO(_table_text(50))))
    json.loads(json.dumps(sorted(rows, key=lambda row: float(row["price"]))))
    # The first value of each class that ends a snippet costs a search for how to show it.
    values: tuple[object, ...] = (1, 1.5, True, "", [], (), {})
    for value in values:
        publish(value)
        text_of(value)


def totals() -> None:
    large = _table(ROWS)
    f"{large['price'].sum():.2f} {large.units.dropna().mean()} {large[large.serial > 9].shape}"
    large.groupby("place").agg({"price": "mean", "serial": "sum"}).round(2)
    large.groupby("place")["price"].sum().sort_values().reset_index()


def cleaning() -> None:
    pandas = import_module("pandas")
    table = _table(12, parse_dates=["day"]).drop_duplicates().fillna(0).sort_values("price")
    table["place"] = table["place"].str.strip().str.replace(r"\s+", " ", regex=True)
    table["day"] = pandas.to_datetime(table["day"].dt.strftime("%d %b %Y"), format="mixed")
    sums = table.groupby("place")["price"].sum().reset_index()
    repr(table.merge(sums, on="place").describe())
    repr(table.pivot_table(index="place", values="units").dtypes)
    table.to_csv(io.StringIO())
    table.to_json(date_format="iso")


def _workbook(engine: str) -> io.BytesIO:
    workbook = io.BytesIO()
    _table(12, parse_dates=["day"]).to_excel(workbook, engine=engine)
    return workbook


def workbooks() -> None:
    _workbook("openpyxl")
    _workbook("xlsxwriter")


def reading_workbooks() -> None:
    import_module("pandas").read_excel(_workbook("openpyxl"))


def charts() -> None:
    pyplot = import_module("matplotlib.pyplot")
    table = _table(4, parse_dates=["day"])
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 5))
    table.plot.bar(x="place", y="price", ax=left, title="Prices", ylabel="EUR")
    right.plot(table["day"], table["price"], marker="o")
    figure.tight_layout()
    figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")
    pyplot.close(figure)
    # An open font reads through one descriptor, whose position all forks would share.
    import_module("matplotlib.font_manager")._get_font.cache_clear()


def letters() -> None:
    docx = import_module("docx")
    document, file = docx.Document(), io.BytesIO()
    document.add_heading("Heading", 1)
    document.add_paragraph("Text").add_run("more").bold = True
    document.add_table(2, 2, "Table Grid").cell(0, 0).text = "cell"
    document.save(file)
    "".join(paragraph.text for paragraph in document.paragraphs)


def decks() -> None:
    pptx = import_module("pptx")
    deck, file = pptx.Presentation(), io.BytesIO()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = slide.placeholders[1].text = "Text"
    deck.save(file)


def pdfs() -> None:
    pypdf, platypus = import_module("pypdf"), import_module("reportlab.platypus")
    style = import_module("reportlab.lib.styles").getSampleStyleSheet()["Normal"]
    file = io.BytesIO()
    parts = [platypus.Paragraph("Some <b>text</b>", style), platypus.Table([["a", 1]])]
    platypus.SimpleDocTemplate(file).build(parts)
    writer = pypdf.PdfWriter()
    writer.add_page(pypdf.PdfReader(file).pages[0]).extract_text()
    writer.write(io.BytesIO())
    page = import_module("fpdf").FPDF()
    page.add_page()
    page.set_font("Helvetica")
    page.cell(text="Text")
    page.output()
