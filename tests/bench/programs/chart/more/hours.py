import matplotlib.pyplot as plt
import pandas as pd

df = pd.read_csv("hours.csv", sep=";", parse_dates=["day"])
totals = df.groupby("project")["hours"].sum()
monthly = df.resample("MS", on="day")["hours"].sum()
fig, (left, right) = plt.subplots(1, 2, figsize=(10, 4))
left.bar(totals.index, totals.values, color="steelblue")
left.set_title("By project")
right.plot(monthly.index, monthly.values, marker="o", color="darkorange", label="Hours")
right.grid(alpha=0.3)
right.legend()
fig.autofmt_xdate()
fig.savefig("totals.png")
print(f"{totals.sum():.2f}")
