import pandas as pd

df = pd.read_csv("payments.csv", dtype={"invoice": str})
df["method"] = df["method"].str.strip().str.lower()
df["cents"] = pd.to_numeric(df["cents"], errors="coerce")
summary = df.groupby("method").agg(count=("invoice", "nunique"), total=("cents", "sum"))
print(f"{summary.sort_values('total', ascending=False)['total'].sum():.2f}")
