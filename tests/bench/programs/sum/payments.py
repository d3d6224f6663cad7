import pandas

payments = pandas.read_csv("payments.csv", usecols=["method", "cents"])
print(f"{payments.groupby('method')['cents'].sum().sum():.2f}")
