"""Each Python library of the image does a job within the default limits, and says nothing else."""

import pytest

INVOICE = """
    from reportlab.platypus import SimpleDocTemplate, Table
    grid = [("GRID", (0, 0), (-1, -1), 1, "black")]
    SimpleDocTemplate("a.pdf").build([Table([["Item", "Net"], ["Desk", "120"]], style=grid)])
"""
# Libraries that share their heavy imports share a run. Each job has its program and its output.
JOBS = {
    "seaborn scikit-learn statsmodels xgboost": (
        """
        import pandas as pd, seaborn as sns, statsmodels.formula.api as smf, xgboost
        from sklearn.ensemble import RandomForestClassifier
        df = pd.DataFrame({"x": range(40), "y": [2 * x + 1 for x in range(40)]})
        print(smf.ols("y ~ x", df).fit().params.round(6).tolist())
        for model in RandomForestClassifier(10, n_jobs=-1), xgboost.XGBClassifier(n_estimators=5):
            print(model.fit(df[["x"]], (df.x > 20) * 1).predict(df[["x"]])[[0, 39]])
        axes = sns.barplot(df[:3], x="x", y="y")
        axes.figure.savefig("a.png")
        print([float(bar.get_height()) for bar in axes.patches])
        """,
        "[1.0, 2.0]\n[0 1]\n[0 1]\n[1.0, 3.0, 5.0]\n",
    ),
    "sympy networkx numpy-financial pulp": (
        """
        import networkx as nx, numpy_financial as npf, pulp, sympy
        x = sympy.Symbol("x")
        print(sympy.solve(x**2 - 2), sympy.nsolve(sympy.cos(x) - x, 1).round(4))
        print(nx.shortest_path(nx.cycle_graph(5), 0, 3), round(npf.irr([-100, 110]), 6))
        plan, chairs = pulp.LpProblem("plan", pulp.LpMaximize), pulp.LpVariable("c", cat="Integer")
        plan += chairs
        plan += 2 * chairs <= 7
        plan.solve(pulp.PULP_CBC_CMD(msg=False))
        print(chairs.value())
        """,
        "[-sqrt(2), sqrt(2)] 0.7391\n[0, 4, 3] 0.1\n3.0\n",
    ),
    "plotly kaleido": (
        """
        import plotly.graph_objects as go
        from PIL import Image
        go.Figure(go.Bar(x=["a"], y=[1])).write_image("a.png", width=300, height=200)
        print(Image.open("a.png").size)
        """,
        "(300, 200)\n",
    ),
    "duckdb polars fastexcel python-calamine": (
        """
        import duckdb, pandas as pd, polars as pl
        pl.DataFrame({"k": ["a", "a", "b"], "v": [1, 2, 4]}).write_excel("a.xlsx")
        print(pl.read_excel("a.xlsx").group_by("k").sum().sort("k").rows(), pl.thread_pool_size())
        sales = pd.read_excel("a.xlsx", engine="calamine")
        print(duckdb.sql("select sum(v) from sales").fetchone())
        """,
        "[('a', 3), ('b', 4)] 1\n(7,)\n",
    ),
    "graphviz qrcode pillow-heif opencv cairosvg wordcloud": (
        """
        import cairosvg, cv2, graphviz, qrcode, wordcloud
        from PIL import Image
        print("Zürich" in graphviz.Source("digraph { Zürich -> Bern }").pipe("svg").decode())
        qrcode.make("INV-7").convert("RGB").save("a.heic")
        Image.open("a.heic").save("a.png")
        print(cv2.QRCodeDetector().detectAndDecode(cv2.imread("a.png"))[0])
        red = b'<svg width="4" height="4"><circle r="9" fill="red"/></svg>'
        cairosvg.svg2png(red, write_to="b.png")
        print(Image.open("b.png").convert("RGB").getpixel((1, 1)))
        print(list(wordcloud.WordCloud(width=80, height=40).generate("tax tax fee").words_))
        """,
        "True\nINV-7\n(255, 0, 0)\n['tax', 'fee']\n",
    ),
    "pyyaml markdown weasyprint html2text striprtf pypandoc": (
        r"""
        import html2text, markdown, pypandoc, pypdf, weasyprint, yaml
        from striprtf.striprtf import rtf_to_text
        page = markdown.markdown(yaml.safe_load("text: '# Łódź'")["text"])
        weasyprint.HTML(string=page).write_pdf("a.pdf")
        print(pypdf.PdfReader("a.pdf").pages[0].extract_text(), html2text.html2text(page).strip())
        print(rtf_to_text(pypandoc.convert_text("Maß", "rtf", "md")).strip())
        """,
        "Łódź # Łódź\nMaß\n",
    ),
    "docxtpl docx2txt mammoth markitdown msoffcrypto-tool": (
        """
        import docx, docx2txt, docxtpl, io, mammoth, markitdown, msoffcrypto, os
        from msoffcrypto.format.ooxml import OOXMLFile
        letter = docx.Document()
        letter.add_heading("Dear {{ name }}")
        letter.save("form.docx")
        form = docxtpl.DocxTemplate("form.docx")
        form.render({"name": "Zoë"})
        form.save("a.docx")
        threads, reader = os.listdir("/proc/self/task"), markitdown.MarkItDown()
        print(docx2txt.process("a.docx"), reader.convert("a.docx").text_content)
        assert os.listdir("/proc/self/task") == threads
        locked, opened = io.BytesIO(), io.BytesIO()
        OOXMLFile(open("a.docx", "rb")).encrypt("secret", locked)
        file = msoffcrypto.OfficeFile(locked)
        file.load_key(password="secret")
        file.decrypt(opened)
        print(mammoth.convert_to_html(opened).value)
        """,
        "Dear Zoë # Dear Zoë\n<h1>Dear Zoë</h1>\n",
    ),
    "extract-msg pyxlsb": (
        r"""
        import extract_msg, pyxlsb, struct, zipfile
        mail = extract_msg.OleWriter()
        mail.addEntry("__properties_version1.0", bytes(32))
        for stream in "00020102", "00030102", "00040102":
            mail.addEntry(["__nameid_version1.0", f"__substg1.0_{stream}"], b"")
        for tag, text in {"001A": "IPM.Note", "0037": "Größe"}.items():
            mail.addEntry(f"__substg1.0_{tag}001F", text.encode("utf-16-le"))
        mail.write("a.msg")
        print(extract_msg.openMsg("a.msg").subject)

        record = lambda kind, body=b"": kind + bytes([len(body)]) + body
        text = lambda value: struct.pack("<I", len(value)) + value.encode("utf-16-le")
        with zipfile.ZipFile("a.xlsb", "w") as book:
            link = '<Relationships><Relationship Id="r" Target="worksheets/s.bin"/></Relationships>'
            book.writestr("xl/_rels/workbook.bin.rels", link)
            book.writestr("xl/workbook.bin", record(b"\x9c\1", bytes(8) + text("r") + text("One")))
            cell = record(b"\0", bytes(4)) + record(b"\5", bytes(8) + struct.pack("<d", 2.5))
            start = record(b"\x94\1", bytes(16)) + record(b"\x91\1")
            book.writestr("xl/worksheets/s.bin", start + cell + record(b"\x92\1"))
        sheet = pyxlsb.open_workbook("a.xlsb").get_sheet("One")
        print([cell.v for row in sheet.rows() for cell in row])
        """,
        "Größe\n[2.5]\n",
    ),
    "camelot pdf2docx pikepdf": (
        INVOICE
        + """
    import logging
    logging.disable(logging.INFO)  # pdf2docx reports its progress
    import camelot, docx, pdf2docx, pikepdf
    print(camelot.read_pdf("a.pdf")[0].df.values.tolist(), len(pikepdf.open("a.pdf").pages))
    pdf2docx.parse("a.pdf", "a.docx")
    print(docx.Document("a.docx").tables[0].cell(1, 1).text.strip())
    """,
        "[['Item', 'Net'], ['Desk', '120']] 1\n120\n",
    ),
    "geopandas shapely folium": (
        """
        import folium, geopandas, shapely
        geopandas.GeoSeries([shapely.Point(9, 0)], crs=4326).to_file("a.gpkg")
        places = geopandas.read_file("a.gpkg")
        print(round(places.to_crs(32632).geometry.x[0]))
        print("[9.0, 0.0]" in folium.GeoJson(places).add_to(folium.Map()).get_root().render())
        """,
        "500000\nTrue\n",
    ),
    "rapidfuzz holidays icalendar pydub py7zr and other small ones": (
        r"""
        import arabic_reshaper, bidi, chardet, cloudpickle, datetime, holidays, icalendar, io, py7zr
        import pydub, rapidfuzz, tqdm
        from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
        print(rapidfuzz.process.extractOne("Mueller AG", ["Meier KG", "Müller AG"])[0])
        print(datetime.date(2031, 10, 3) in holidays.Germany())
        print(icalendar.Event.from_ical("BEGIN:VEVENT\nDTSTART:20310102\nEND:VEVENT").start)
        pydub.AudioSegment.silent(2000).export("a.mp3")
        print(round(pydub.AudioSegment.from_mp3("a.mp3").duration_seconds))
        with py7zr.SevenZipFile("a.7z", "w") as archive:
            archive.write("a.mp3")
        print(py7zr.SevenZipFile("a.7z").getnames())
        print(chardet.detect("Größe 東".encode())["encoding"])
        print(SentimentIntensityAnalyzer().polarity_scores("awful")["neg"])
        print(ascii(bidi.get_display(arabic_reshaper.reshape("من"))))
        kept = cloudpickle.dumps(lambda: sum(tqdm.trange(4, file=io.StringIO())))
        print(cloudpickle.loads(kept)())
        """,
        "Müller AG\nTrue\n2031-01-02\n2\n['a.mp3']\nutf-8\n1.0\n'\\ufee6\\ufee3'\n6\n",
    ),
}


@pytest.mark.parametrize(("code", "printed"), JOBS.values(), ids=JOBS)
def test_libraries_do_their_job(chat, code, printed):
    result = chat.run(code)
    assert (result["stderr"], result["stdout"], result["status"]) == ("", printed, "ok")


def test_duckdb_fits_the_run_and_spills_outside_the_workspace(chat):
    code = """
        import duckdb
        settings = "select current_setting('threads'), current_setting('memory_limit')"
        for database in duckdb, duckdb.connect(), duckdb.connect(":default:"):
            print(database.sql(settings).fetchone())
        small = duckdb.connect(config={"memory_limit": "20MiB"})
        small.sql("create table t as select i, i % 7 as j from range(3000000) r(i)")
        spilled = "select count(*) > 0 from duckdb_temporary_files()"
        print(small.sql(f"select sum(j), ({spilled}) from t").fetchone())
    """
    result = chat.run(code, limits={"memory_mb": 300})
    assert result["stdout"] == "(1, '150.0 MiB')\n" * 3 + "(8999994, True)\n", result["stderr"]
    assert (result["files"], result["warnings"]) == ([], [])


def test_markitdown_starts_no_thread_for_the_machines_other_cores(chat):
    code = """
        import markitdown, os
        before = len(os.listdir("/proc/self/task"))
        converter = markitdown.MarkItDown()
        print(len(os.listdir("/proc/self/task")) - before)
    """
    result = chat.run(code)
    assert (result["stderr"], result["stdout"]) == ("", "0\n")
