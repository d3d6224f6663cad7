import pandas as pd

df = pd.read_csv("hours.csv", sep=";")
totals = df.groupby("project")["hours"].sum().reset_index()
with pd.ExcelWriter("totals.xlsx", engine="xlsxwriter") as writer:
    totals.to_excel(writer, sheet_name="Hours", index=False)
    book, sheet = writer.book, writer.sheets["Hours"]
    last = len(totals)
    sheet.set_column("A:A", 18)
    sheet.set_column("B:B", 12, book.add_format({"num_format": "#,##0.00"}))
    sheet.freeze_panes(1, 0)
    sheet.conditional_format(1, 1, last, 1, {"type": "data_bar"})
    chart = book.add_chart({"type": "column"})
    chart.add_series({"categories": ["Hours", 1, 0, last, 0], "values": ["Hours", 1, 1, last, 1]})
    chart.set_title({"name": "Hours by project"})
    sheet.insert_chart("D2", chart)
print(f"{totals['hours'].sum():.2f}")
