"""Requests that end in Word or PowerPoint files."""

import docx
import pptx
from examples.formats import open_docx, open_image, open_pptx, saved, zip_members
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE

PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
BRAND = RGBColor(0xC8, 0x10, 0x2E)


def slide_texts(deck):
    return [[s.text for s in slide.shapes if s.has_text_frame] for slide in deck.slides]


def test_a_deck_has_a_title_slide_and_a_line_chart_per_kpi(chat):
    chat.upload({"kpis.csv": "month,Revenue,Users,Churn\nJan,10,200,3.5\nFeb,12,260,3.1\n"})
    result = chat.run("""
        import pandas as pd
        from pptx import Presentation
        from pptx.chart.data import CategoryChartData
        from pptx.enum.chart import XL_CHART_TYPE
        from pptx.util import Inches

        df = pd.read_csv("kpis.csv", index_col="month")
        prs = Presentation()
        prs.slides.add_slide(prs.slide_layouts[0]).shapes.title.text = "KPI review"
        for kpi in df:
            slide = prs.slides.add_slide(prs.slide_layouts[5])
            slide.shapes.title.text = kpi
            data = CategoryChartData()
            data.categories = df.index
            data.add_series(kpi, df[kpi].tolist())
            box = Inches(1), Inches(1.5), Inches(8), Inches(5)
            slide.shapes.add_chart(XL_CHART_TYPE.LINE, *box, data)
        prs.save("kpis.pptx")
        print(len(prs.slides), "slides")
    """)
    assert result["stdout"] == "4 slides\n", result["stderr"]
    assert [(f["mime"], f["kind"]) for f in result["files"]] == [(PPTX, "download")]
    slides = list(open_pptx(chat.download("kpis.pptx")).slides)
    assert [s.shapes.title.text for s in slides] == ["KPI review", "Revenue", "Users", "Churn"]
    charts = [shape.chart for slide in slides for shape in slide.shapes if shape.has_chart]
    assert [chart.chart_type for chart in charts] == [XL_CHART_TYPE.LINE] * 3
    assert [chart.series[0].values for chart in charts] == [(10, 12), (200, 260), (3.5, 3.1)]
    assert list(charts[0].plots[0].categories) == ["Jan", "Feb"]


def company_template():
    """The title's placeholder is split over two runs, as PowerPoint's spell check leaves it."""
    deck = pptx.Presentation()
    deck.slide_master.background.fill.solid()
    deck.slide_master.background.fill.fore_color.rgb = RGBColor(0xF4, 0xF1, 0xEA)
    slide = deck.slides.add_slide(deck.slide_layouts[0])
    title = slide.shapes.title
    title.left, title.top, title.width, title.height = 100_000, 200_000, 8_000_000, 900_000
    for text in ("Offer for {{cli", "ent}}"):
        run = title.text_frame.paragraphs[0].add_run()
        run.text, run.font.color.rgb = text, BRAND
    slide.placeholders[1].text = "Valid until {{date}}"
    return saved(deck)


def test_a_company_template_is_filled_and_keeps_its_layout_and_colours(chat):
    template = company_template()
    chat.upload({"template.pptx": template})
    answer = chat.output(r"""
        import re

        from pptx import Presentation

        values = {"client": "Example AG", "date": "31 May"}
        prs = Presentation("template.pptx")
        frames = [s.text_frame for slide in prs.slides for s in slide.shapes if s.has_text_frame]
        filled = 0
        for paragraph in (p for frame in frames for p in frame.paragraphs):
            text, count = re.subn(r"{{(\w+)}}", lambda m: values[m[1]], paragraph.text)
            if count:
                for run in paragraph.runs:
                    run.text = ""
                paragraph.runs[0].text = text
                filled += count
        prs.save("offer.pptx")
        print(filled, "filled")
    """)
    assert answer == "2 filled\n"
    offer = chat.download("offer.pptx")
    deck = open_pptx(offer)
    assert slide_texts(deck) == [["Offer for Example AG", "Valid until 31 May"]]
    title = deck.slides[0].shapes.title
    assert title.text_frame.paragraphs[0].runs[0].font.color.rgb == BRAND
    assert (title.left, title.top, title.width) == (100_000, 200_000, 8_000_000)
    before, after = zip_members(template), zip_members(offer)
    assert [name for name in before if before[name] != after[name]] == ["ppt/slides/slide1.xml"]


def test_a_deck_is_made_from_text_that_the_chat_server_wrote(chat):
    fetched = "Tides\nTwo a day\nDriven by the Moon\n\nCurrents\nDriven by wind – and salt\n"
    assert chat.call("write", path="fetched/page.txt", text=fetched)["status"] == "ok"
    answer = chat.output(r"""
        from pathlib import Path

        from pptx import Presentation

        prs = Presentation()
        for section in Path("/sandbox/fetched/page.txt").read_text().strip().split("\n\n"):
            slide = prs.slides.add_slide(prs.slide_layouts[1])
            slide.shapes.title.text, slide.placeholders[1].text = section.split("\n", 1)
        prs.save("summary.pptx")
        print(len(prs.slides), "slides")
    """)
    assert answer == "2 slides\n"
    assert slide_texts(open_pptx(chat.download("summary.pptx"))) == [
        ["Tides", "Two a day\nDriven by the Moon"],
        ["Currents", "Driven by wind – and salt"],
    ]


def test_twelve_letters_arrive_as_one_zip_although_only_ten_files_are_listed(chat):
    balances = {f"Büro {n:02}": n * 25 for n in range(1, 13)}
    lines = "".join(f"{name},{balance}\n" for name, balance in balances.items())
    chat.upload({"recipients.csv": "name,balance\n" + lines})
    result = chat.run("""
        import csv
        import os
        import shutil

        from docx import Document

        os.makedirs("letters")
        with open("recipients.csv", newline="") as f:
            for row in csv.DictReader(f):
                doc = Document()
                doc.add_paragraph(f"Dear {row['name']},")
                doc.add_paragraph(f"Your balance is {row['balance']} €.")
                doc.save(f"letters/{row['name']}.docx")
        shutil.make_archive("letters", "zip", "letters")
        print(len(os.listdir("letters")), "letters")
    """)
    assert result["stdout"] == "12 letters\n", result["stderr"]
    assert "letters.zip" in [entry["path"] for entry in result["files"]]
    assert [entry["reason"] for entry in result["omitted"]] == ["too_many"] * 3
    letters = zip_members(chat.download("letters.zip"))
    assert {name: [p.text for p in open_docx(x).paragraphs] for name, x in letters.items()} == {
        f"{name}.docx": [f"Dear {name},", f"Your balance is {balance} €."]
        for name, balance in balances.items()
    }


def audit_template():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.add_heading("Audit of {{site}}")
    for text in ("{{findings}}", "{{chart}}", "End of report"):
        document.add_paragraph(text)
    return saved(document)


def test_an_audit_template_gets_a_real_table_and_a_chart(chat):
    chat.upload({"audit.docx": audit_template(), "findings.csv": "area,findings\nIT,7\nHR,2\n"})
    answer = chat.output("""
        import io

        import matplotlib.pyplot as plt
        import pandas as pd
        from docx import Document
        from docx.shared import Inches

        df = pd.read_csv("findings.csv")
        doc = Document("audit.docx")
        for p in doc.paragraphs:
            if p.text == "{{findings}}":
                table = doc.add_table(0, df.shape[1], style="Light Grid Accent 1")
                for values in [df.columns, *df.values]:
                    for cell, value in zip(table.add_row().cells, values):
                        cell.text = str(value)
                p._p.getparent().replace(p._p, table._tbl)
            elif p.text == "{{chart}}":
                df.plot.bar(x="area", color="#c8102e")
                plt.savefig(png := io.BytesIO())
                p.clear().add_run().add_picture(png, width=Inches(5))
            else:
                for run in p.runs:
                    run.text = run.text.replace("{{site}}", "Plant 2")
        doc.save("report.docx")
        print(df["findings"].sum(), "findings")
    """)
    assert answer == "9 findings\n"
    data = chat.download("report.docx")
    report = open_docx(data)
    heading, table, chart, last = report.iter_inner_content()
    assert (heading.text, heading.style.name) == ("Audit of Plant 2", "Heading 1")
    cells = [[cell.text for cell in row.cells] for row in table.rows]
    assert cells == [["area", "findings"], ["IT", "7"], ["HR", "2"]]
    assert (chart.text, last.text, len(report.inline_shapes)) == ("", "End of report", 1)
    assert report.sections[0].header.paragraphs[0].text == "Confidential"
    picture = open_image(zip_members(data)["word/media/image1.png"]).convert("RGB")
    assert {colour: n for n, colour in picture.getcolors(1 << 16)}[tuple(BRAND)] > 10_000
