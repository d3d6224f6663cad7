"""A real task for each numeric, markup and web library."""

import json

from examples.formats import csv_rows
from lxml import etree


def test_numpy_and_scipy_fit_a_curve_and_solve_a_system(chat):
    points = "".join(f"{t},{80 * 0.5 ** (t / 3)}\n" for t in range(12))
    chat.upload({"decay.csv": points})
    answer = chat.output("""
        import numpy as np
        from scipy.optimize import curve_fit

        t, y = np.loadtxt("decay.csv", delimiter=",", unpack=True)
        (start, half_life), _ = curve_fit(lambda t, a, h: a * 0.5 ** (t / h), t, y, p0=(50, 1))
        print(f"{start:.3f} {half_life:.3f}")
        print(np.linalg.solve([[3, 1], [1, 2]], [9, 8]).round(6))
    """)
    assert answer == "80.000 3.000\n[2. 3.]\n"


def test_mpmath_integrates_to_forty_digits(chat):
    answer = chat.output("""
        from mpmath import mp

        mp.dps = 50
        print(mp.nstr(mp.quad(lambda x: 4 / (1 + x**2), [0, 1]), 40))
    """)
    assert answer == "3.141592653589793238462643383279502884197\n"


def test_pyarrow_writes_parquet_that_a_later_turn_queries(chat):
    chat.upload({"trips.csv": "city,km\nOslo,3\nRome,5\nOslo,4\n"})
    chat.output("""
        from pyarrow import csv, parquet

        parquet.write_table(csv.read_csv("trips.csv"), "trips.parquet", compression="zstd")
    """)
    data = chat.download("trips.parquet")
    assert data[:4] == data[-4:] == b"PAR1"
    answer = chat.output("""
        import pandas as pd

        print(pd.read_parquet("trips.parquet", filters=[("city", "==", "Oslo")])["km"].tolist())
    """)
    assert answer == "[3, 4]\n"


def test_tabulate_prints_a_markdown_table(chat):
    answer = chat.output("""
        from tabulate import tabulate

        print(tabulate([["tea", 2.5], ["cake", 12]], ["item", "price"], "pipe", floatfmt=".2f"))
    """)
    assert answer.splitlines() == [
        "| item   |   price |",
        "|:-------|--------:|",
        "| tea    |    2.50 |",
        "| cake   |   12.00 |",
    ]


def test_beautifulsoup_extracts_links_from_untidy_html(chat):
    page = "<meta charset=windows-1252><ul><li><a href=/a>Caf&eacute;</a><li><a href='/b'>5 €</ul>"
    chat.upload({"page.html": page.encode("cp1252")})
    chat.output("""
        import csv

        from bs4 import BeautifulSoup

        with open("page.html", "rb") as page, open("links.csv", "w", newline="") as out:
            links = BeautifulSoup(page, "lxml").select("li > a")
            csv.writer(out).writerows((a.get_text(), a["href"]) for a in links)
    """)
    assert csv_rows(chat.download("links.csv")) == [["Café", "/a"], ["5 €", "/b"]]


def test_lxml_queries_and_changes_a_namespaced_document(chat):
    order = '<order xmlns="urn:shop"><line sku="A" count="2"/><line sku="B" count="0"/></order>'
    chat.upload({"order.xml": order})
    answer = chat.output("""
        from lxml import etree

        tree, ns = etree.parse("order.xml"), {"s": "urn:shop"}
        for line in tree.xpath("//s:line[@count=0]", namespaces=ns):
            line.getparent().remove(line)
        tree.write("order.xml", encoding="utf-8", xml_declaration=True)
        print(tree.xpath("sum(//s:line/@count)", namespaces=ns))
    """)
    assert answer == "2.0\n"
    assert [line.get("sku") for line in etree.fromstring(chat.download("order.xml"))] == ["A"]


def test_requests_calls_a_flask_app_on_the_cells_own_loopback(chat):
    answer = chat.output("""
        import threading
        from pathlib import Path

        import requests
        from flask import Flask, request
        from werkzeug.serving import make_server

        app = Flask(__name__)

        @app.post("/total")
        def total():
            return {"total": sum(request.json["amounts"])}

        server = make_server("127.0.0.1", 0, app)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://localhost:{server.server_port}"
        reply = requests.post(f"{url}/total", json={"amounts": [19, 23]})
        Path("reply.json").write_text(reply.text)
        print(reply.status_code, requests.get(f"{url}/missing").status_code)
    """)
    assert answer == "200 404\n"
    assert json.loads(chat.download("reply.json")) == {"total": 42}
