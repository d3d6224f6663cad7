"""Turn a messy sales export into a clean workbook and a chart, as a model would be asked to."""

import sys
from datetime import date, datetime

import matplotlib.pyplot as plt
import pandas as pd

DATE_FORMATS = ("%Y-%m-%d", "%d.%m.%Y", "%b %d, %Y")


def parse_date(text: str) -> date:
    for date_format in DATE_FORMATS:
        try:
            return datetime.strptime(text, date_format).date()
        except ValueError:
            continue
    raise ValueError(f"{text!r} is in none of the date formats {DATE_FORMATS}")


def clean(raw: pd.DataFrame) -> pd.DataFrame:
    """Duplicates go last, because some differ only in how they are spelled."""
    sales = raw.rename(columns=str.strip).apply(lambda column: column.str.strip())
    sales["Date"] = sales["Date"].map(parse_date)
    sales["Region"] = sales["Region"].str.title()
    sales["Amount"] = sales["Amount"].str.replace(r"[$,\s]|USD", "", regex=True)
    return sales.astype({"Order": int, "Quantity": int, "Amount": float}).drop_duplicates()


def write_workbook(sales: pd.DataFrame, path: str) -> None:
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        sales.to_excel(writer, sheet_name="Sales", index=False, freeze_panes=(1, 0))
        sheet = writer.sheets["Sales"]
        sheet.auto_filter.ref = sheet.dimensions
        for column in "ABCDEF":
            sheet.column_dimensions[column].width = 15
        for cell in sheet["F"][1:]:
            cell.number_format = "$#,##0.00"


def draw_chart(sales: pd.DataFrame, path: str) -> None:
    totals = sales.groupby("Region")["Amount"].sum().sort_values()
    figure, axes = plt.subplots(figsize=(7, 3.5), layout="constrained")
    axes.bar_label(axes.barh(totals.index, totals), fmt="${:,.0f}", padding=4)
    axes.set(title="Sales by region", xlabel="US dollars")
    axes.margins(x=0.15)
    figure.savefig(path, dpi=120)


def main() -> None:
    raw = pd.read_csv(sys.argv[1], dtype=str)
    sales = clean(raw)
    print(f"Read {len(raw)} rows, dropped {len(raw) - len(sales)} duplicates, kept {len(sales)}.")
    write_workbook(sales, "sales_clean.xlsx")
    draw_chart(sales, "sales_by_region.png")
    print(f"Total sales: ${sales['Amount'].sum():,.2f}")


if __name__ == "__main__":
    main()
