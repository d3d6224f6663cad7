import matplotlib.pyplot as plt
import pandas

totals = pandas.read_csv("payments.csv").groupby("method")["cents"].sum()
fig, ax = plt.subplots(figsize=(8, 4))
ax.bar(totals.index, totals / 100)
ax.set(xlabel="Method", ylabel="Paid")
fig.tight_layout()
fig.savefig("totals.png")
print(f"{totals.sum():.2f}")
