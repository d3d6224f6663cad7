import matplotlib.pyplot as plt
import pandas as pd

totals = pd.read_csv("sales.csv").groupby("region")["amount"].sum()
plt.bar(totals.index, totals.values)
plt.title("Sales by region")
plt.savefig("totals.png")
print(f"{totals.sum():.2f}")
