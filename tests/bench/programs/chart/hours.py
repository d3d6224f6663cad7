import pandas as pd

totals = pd.read_csv("hours.csv", sep=";").groupby("project").hours.sum()
axes = totals.plot(kind="bar", rot=0, ylabel="Hours")
axes.figure.savefig("totals.png")
print(f"{totals.sum():.2f}")
