import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from sklearn.linear_model import LinearRegression

df = pd.read_csv("sales.csv")
features = pd.get_dummies(df[["region", "product"]], drop_first=True, dtype=float)
df["expected"] = LinearRegression().fit(features, df["amount"]).predict(features)
totals = df.groupby("region", as_index=False)["expected"].sum()
sns.barplot(data=totals, x="region", y="expected")
plt.title("Expected sales by region")
plt.savefig("totals.png")
print(f"{df['expected'].sum():.2f}")
