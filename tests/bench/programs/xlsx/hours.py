import pandas as pd

totals = pd.read_csv("hours.csv", sep=";").groupby("project").hours.sum()
with pd.ExcelWriter("totals.xlsx", engine="openpyxl") as writer:
    totals.to_excel(writer, sheet_name="Hours")
print(f"{totals.sum():.2f}")
