"""Requests to clean, join, compare and check tables. Each program is what a model would send."""

from examples.formats import csv_rows, make_pdf, make_xlsx, xlsx_rows

from support import changes


def test_duplicates_are_dropped_and_three_date_formats_become_iso(chat):
    sales = (
        "order,date,amount\n1,2024-03-05,10.5\n2,06.03.2024,20\n3,03/07/2024,30\n"
        "2,06.03.2024,20\n1,05.03.2024,10.5\n4,12/01/2024,40\n"
    )
    chat.upload({"sales.csv": sales})
    answer = chat.output("""
        import pandas as pd

        df = pd.read_csv("sales.csv")
        dates = pd.to_datetime(df["date"], format="%Y-%m-%d", errors="coerce")
        for fmt in ("%d.%m.%Y", "%m/%d/%Y"):
            dates = dates.fillna(pd.to_datetime(df["date"], format=fmt, errors="coerce"))
        df["date"] = dates.dt.strftime("%Y-%m-%d")
        df = df.drop_duplicates()
        df.to_excel("sales_clean.xlsx", index=False)
        print(len(df), "rows")
    """)
    assert answer == "4 rows\n"
    assert xlsx_rows(chat.download("sales_clean.xlsx")) == [
        ["order", "date", "amount"],
        [1, "2024-03-05", 10.5],
        [2, "2024-03-06", 20],
        [3, "2024-03-07", 30],
        [4, "2024-12-01", 40],
    ]


def test_orders_are_joined_to_customers_and_orphans_are_named(chat):
    chat.upload(
        {
            "orders.csv": "order,customer\nO1,1\nO2,9\nO3,2\nO4,7\n",
            "customers.xlsx": make_xlsx([["customer", "name"], [1, "Café Süd"], [2, "Mill"]]),
        }
    )
    answer = chat.output("""
        import pandas as pd

        orders, customers = pd.read_csv("orders.csv"), pd.read_excel("customers.xlsx")
        joined = orders.merge(customers, on="customer", how="left", indicator=True)
        print(*joined.loc[joined["_merge"] == "left_only", "order"])
        joined.drop(columns="_merge").to_csv("joined.csv", index=False)
    """)
    assert answer == "O2 O4\n"
    assert csv_rows(chat.download("joined.csv")) == [
        ["order", "customer", "name"],
        ["O1", "1", "Café Süd"],
        ["O2", "9", ""],
        ["O3", "2", "Mill"],
        ["O4", "7", ""],
    ]


def test_a_column_per_quarter_becomes_long_form(chat):
    wide = [["region", "Q1", "Q2", "Q3", "Q4"], ["North", 1, 2, 3, 4], ["South", 10, 20, 30, 40]]
    chat.upload({"wide.xlsx": make_xlsx(wide)})
    answer = chat.output("""
        import pandas as pd

        long = pd.read_excel("wide.xlsx").melt("region", var_name="quarter", value_name="revenue")
        long.sort_values(["region", "quarter"]).to_excel("long.xlsx", index=False)
        print(len(long), long["revenue"].sum())
    """)
    assert answer == "8 110\n"
    assert xlsx_rows(chat.download("long.xlsx")) == [
        ["region", "quarter", "revenue"],
        *([row[0], f"Q{n}", row[n]] for row in wide[1:] for n in (1, 2, 3, 4)),
    ]


def test_two_catalogues_are_compared_by_sku(chat):
    chat.upload(
        {"old.csv": "sku,price\nA,1.5\nB,2\nC,3\n", "new.csv": "sku,price\nD,4\nC,3.25\nA,1.50\n"}
    )
    answer = chat.output("""
        import pandas as pd

        old, new = pd.read_csv("old.csv"), pd.read_csv("new.csv")
        df = old.merge(new, on="sku", how="outer", suffixes=("_from", "_to"), indicator="change")
        df["change"] = df["change"].map(
            {"left_only": "removed", "right_only": "added", "both": "repriced"}
        )
        df = df[df["price_from"] != df["price_to"]]
        df.to_excel("differences.xlsx", index=False)
        for row in df.itertuples():
            prices = f" {row.price_from} -> {row.price_to}" if row.change == "repriced" else ""
            print(f"{row.sku} {row.change}{prices}")
    """)
    assert answer == "B removed\nC repriced 3.0 -> 3.25\nD added\n"
    assert xlsx_rows(chat.download("differences.xlsx"))[1:] == [
        ["B", 2, None, "removed"],
        ["C", 3, 3.25, "repriced"],
        ["D", None, 4, "added"],
    ]


def test_rows_with_a_bad_address_or_postcode_are_named(chat):
    contacts = (
        "id;email;postcode\r\n1;info@example.com;01067\r\n2;sales.example.com;10115\r\n"
        "3;a.b+c@example.org;1011\r\n4;desk@example.net;80331\r\n5;;ABCDE\r\n"
    )
    chat.upload({"contacts.csv": contacts.encode("utf-8-sig")})
    answer = chat.output(r"""
        import pandas as pd

        df = pd.read_csv("contacts.csv", sep=";", dtype=str).fillna("")
        df["email_ok"] = df["email"].str.fullmatch(r"[\w.+-]+@[\w-]+(\.[\w-]+)+")
        df["postcode_ok"] = df["postcode"].str.fullmatch(r"\d{5}")
        bad = df[~(df["email_ok"] & df["postcode_ok"])]
        bad[["id", "email_ok", "postcode_ok"]].to_csv("bad.csv", index=False)
        print(*bad["id"])
    """)
    assert answer == "2 3 5\n"
    assert csv_rows(chat.download("bad.csv"))[1:] == [
        ["2", "False", "True"],
        ["3", "True", "False"],
        ["5", "False", "False"],
    ]


def test_an_invoice_whose_net_is_not_the_sum_of_its_lines_is_corrected(chat):
    invoice = (
        "Invoice 2024-117\nConsulting 40 x 150.00\nLicences 12 x 220.00\nTravel 3 x 150.00\n"
        "Net total 8000.00"
    )
    chat.upload({"invoice.pdf": make_pdf([invoice])})
    answer = chat.output(r"""
        import re
        from decimal import Decimal

        import pdfplumber

        with pdfplumber.open("invoice.pdf") as pdf:
            text = pdf.pages[0].extract_text()
        stated = re.search(r"Net total ([\d.]+)", text)[1]
        net = sum(int(n) * Decimal(price) for n, price in re.findall(r"(\d+) x ([\d.]+)", text))
        vat = (net * Decimal("0.20")).quantize(Decimal("0.01"))
        print(f"stated {stated}, net {net}, VAT {vat}, gross {net + vat}")
    """)
    assert answer == "stated 8000.00, net 9090.00, VAT 1818.00, gross 10908.00\n"


def test_hours_per_ticket_are_counted_across_a_weekend(chat):
    tickets = (
        "ticket,opened,closed\n"
        "T1,2024-03-08 16:00,2024-03-11 09:30\n"
        "T2,2024-03-11 08:00,2024-03-12 08:00\n"
        "T3,2024-03-30 12:00,2024-03-31 12:30\n"  # The clocks go forward that night.
        "T4,2024-03-12 08:00,2024-03-13 08:15\n"
    )
    chat.upload({"tickets.csv": tickets})
    answer = chat.output("""
        import pandas as pd

        df = pd.read_csv("tickets.csv", parse_dates=["opened", "closed"])
        opened, closed = (df[c].dt.tz_localize("Europe/Berlin") for c in ("opened", "closed"))
        df["hours"] = (closed - opened).dt.total_seconds() / 3600
        df.to_excel("hours.xlsx", index=False)
        print(*df.loc[df["hours"] > 24, "ticket"])
    """)
    assert answer == "T1 T4\n"
    hours = [row[3] for row in xlsx_rows(chat.download("hours.xlsx"))]
    assert hours == ["hours", 65.5, 24, 23.5, 24.25]


def test_each_of_three_turns_sees_the_file_of_the_one_before(chat):
    chat.upload({"items.csv": "item,count,price\nnut,10,2\nsaw,1,35\nbolt,9,3\n"})
    added = chat.run("""
        import pandas as pd

        df = pd.read_csv("items.csv")
        df.assign(total=df["count"] * df["price"]).to_csv("totals.csv", index=False)
    """)
    assert changes(added) == {"totals.csv": "created"}
    ordered = chat.run("""
        import pandas as pd

        df = pd.read_csv("totals.csv").sort_values("total", ascending=False)
        df.to_csv("totals.csv", index=False)
    """)
    assert changes(ordered) == {"totals.csv": "modified"}
    exported = chat.run("""
        import pandas as pd

        df = pd.read_csv("totals.csv")
        df.to_excel("totals.xlsx", index=False)
        df["item"].tolist()
    """)
    assert changes(exported) == {"totals.xlsx": "created"}
    assert exported["value"] == "['saw', 'bolt', 'nut']"
    assert xlsx_rows(chat.download("totals.xlsx")) == [
        ["item", "count", "price", "total"],
        ["saw", 1, 35, 35],
        ["bolt", 9, 3, 27],
        ["nut", 10, 2, 20],
    ]
