import pandas as pd

df = pd.read_csv("sales.csv", parse_dates=["date"])
df["quarter"] = df["date"].dt.to_period("Q")
pivot = df.pivot_table(index="region", columns="quarter", values="amount", aggfunc="sum")
print(f"{pivot.fillna(0).to_numpy().sum():.2f}")
