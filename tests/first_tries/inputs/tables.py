"""Writes the exports and data files that the jobs read. It runs in a sandbox."""

import gzip
import json
import sqlite3
from pathlib import Path

import pandas as pd

REGIONS = ["North", "South", "East", "West"]
PRODUCTS = [("Widget", 10, "SMB"), ("Gadget", 25, "Mid-Market"), ("Gizmo", 40, "Enterprise")]


def write_sales():
    """A region's revenue is 9,000 times its number plus 8,010; a month's, 300 times plus 8,220."""
    orders, customers = [], {}
    for month in range(1, 13):
        for r, region in enumerate(REGIONS, 1):
            for p, (product, price, segment) in enumerate(PRODUCTS, 1):
                customers[f"C{r}{p}"] = segment
                units = 10 * r + month + p
                orders.append(
                    {
                        "order_id": 1001 + len(orders),
                        "order_date": pd.Timestamp(2024, month, 5 * p + r),
                        "region": region,
                        "product": product,
                        "customer_id": f"C{r}{p}",
                        "units": units,
                        "unit_price": price,
                        "revenue": units * price,
                    }
                )
    sales = pd.DataFrame(orders)
    sales.to_csv("sales.csv", index=False)
    sales.to_parquet("sales.parquet")
    with pd.ExcelWriter("sales.xlsx") as book:
        sales.to_excel(book, sheet_name="Orders", index=False)
        segments = pd.DataFrame(customers.items(), columns=["customer_id", "segment"])
        segments.to_excel(book, sheet_name="Customers", index=False)
    with sqlite3.connect("shop.db") as database:
        sales.to_sql("orders", database, index=False)


def write_csv(name, header, rows):
    pd.DataFrame(rows, columns=header.split(",")).to_csv(name, index=False)


def write_samples():
    write_csv(
        "churn.csv",
        "customer,tenure,monthly_charges,support_calls,churned",
        [(f"K{i}", i % 50 + 1, 30 + i * 7 % 60, i % 5, int(i % 50 < 12)) for i in range(200)],
    )
    write_csv(
        "ab_test.csv",
        "variant,converted",
        [(name, int(i < wins)) for name, wins in [("A", 100), ("B", 130)] for i in range(1000)],
    )
    spending = [(10 + i, 5 + i * 7 % 11, (-1) ** i / 100) for i in range(24)]
    write_csv(
        "marketing.csv",
        "tv,online,sales",
        [(tv, online, 50 + 3 * tv + 2 * online + noise) for tv, online, noise in spending],
    )


def write_dumps():
    events = [
        {
            "id": i,
            "user": {"id": 100 + i, "country": ["DE", "FR", "US"][i % 3]},
            "items": [{"sku": "SKU-A", "qty": 1}, {"sku": "SKU-B", "qty": i % 3 + 1}],
        }
        for i in range(30)
    ]
    Path("events.json").write_text(json.dumps({"data": events}))
    with gzip.open("access.log.gz", "wt") as log:
        for i in range(100):
            moment = f"03/Jun/2024:{10 + i // 10}:{i % 10:02}:00 +0000"
            status = 503 if i // 10 == 4 else 200
            log.write(f'192.0.2.{i} - - [{moment}] "GET /cart HTTP/1.1" {status} 512\n')


def write_territories():
    features = [
        {
            "type": "Feature",
            "properties": {"territory": name},
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[6, low], [15, low], [15, high], [6, high], [6, low]]],
            },
        }
        for name, low, high in [("South", 47, 51), ("North", 51, 55)]
    ]
    collection = {"type": "FeatureCollection", "features": features}
    Path("territories.geojson").write_text(json.dumps(collection))


def write_bank_xml():
    entries = "".join(
        f'<Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>{side}</CdtDbtInd></Ntry>'
        for amount, side in [("5000.00", "CRDT"), ("1250.00", "DBIT"), ("35.00", "DBIT")]
    )
    Path("camt053.xml").write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02">'
        f"<BkToCstmrStmt><Stmt>{entries}</Stmt></BkToCstmrStmt></Document>"
    )


def write_typed_files():
    def write(name, *lines, encoding="utf-8"):
        Path(name).write_text("\n".join([*lines, ""]), encoding, newline="\r\n")

    write(
        "contacts.csv",
        "Company ;Email",
        " müller bau;INFO@mueller.example ",
        "Müller Bau;info@mueller.example",
        "acme;sales@acme.example",
        "Borealis;",
        "Cobalt;office@cobalt.example",
        encoding="utf-8-sig",
    )
    write(
        "bank.csv",
        "Date,Reference,Amount",
        '03/01/2024,INV-1001,"5,000.00"',
        '03/04/2024,RENT-03,"-1,250.00"',
        "03/29/2024,FEE,-35.00",
        encoding="utf-8-sig",
    )
    write(
        "Buchungen März.csv",
        "Datum;Konto;Betrag",
        "04.03.2024;Bürobedarf;1.234,56",
        "11.03.2024;Miete;2.500,00",
        "25.03.2024;Bürobedarf;100,00",
        encoding="cp1252",
    )
    write("vendors.csv", "name", "Acme Supplies Ltd", "Borealis AB", "ACME Supplies Ltd.", "Cobalt")
    write("parties.csv", "party,years", "Acme Ltd,2", "Borealis AB,3")
    write(
        "stores.csv",
        "city,lat,lon,revenue",
        "Hamburg,53.551,9.994,900",
        "Berlin,52.520,13.405,1200",
        "Munich,48.137,11.575,1500",
    )
    write(
        "org.csv",
        "role,reports_to",
        "CEO,",
        "CFO,CEO",
        "COO,CEO",
        "Head of Treasury,CFO",
        "Head of Tax,CFO",
        "Controller,CFO",
    )
    write(
        "assumptions.yaml",
        "levers:",
        "  - {name: Purchasing, spend: 4000000, rate: 0.06}",
        "  - {name: Logistics, spend: 1000000, rate: 0.1}",
    )
    write(
        "competitors.html",
        "<html><body><h1>The market</h1><table><tr><th>Company</th><th>Revenue</th></tr>",
        "<tr><td>Acme</td><td>5,000</td></tr><tr><td>Borealis</td><td>3,000</td></tr>",
        "<tr><td>Cobalt</td><td>2,000</td></tr></table></body></html>",
    )


write_sales()
write_samples()
write_dumps()
write_territories()
write_bank_xml()
write_typed_files()
