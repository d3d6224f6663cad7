import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.ticker import StrMethodFormatter

totals = pd.read_csv("sales.csv").groupby("region")["amount"].sum()
fig, ax = plt.subplots(figsize=(7, 4))
bars = ax.bar(totals.index, totals.values, color="#2e7d32")
ax.bar_label(bars, fmt="{:,.0f}", padding=3)
ax.yaxis.set_major_formatter(StrMethodFormatter("${x:,.0f}"))
ax.spines[["top", "right"]].set_visible(False)
ax.set_title("Sales by region", fontweight="bold")
fig.savefig("totals.png", bbox_inches="tight")
print(f"{totals.sum():.2f}")
