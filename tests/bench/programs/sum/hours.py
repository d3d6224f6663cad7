import pandas as pd

timesheet = pd.read_csv("hours.csv", sep=";")
total = timesheet.hours.dropna().sum()
print(f"{total:.2f}")
