import pandas as pd

df = pd.read_csv("sales.csv")
totals = df.groupby("region", as_index=False)["amount"].sum()
totals.to_excel("totals.xlsx", index=False)
print(f"{df['amount'].sum():.2f}")
