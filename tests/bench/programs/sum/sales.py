import pandas as pd

df = pd.read_csv("sales.csv")
print(f"{df['amount'].sum():.2f}")
