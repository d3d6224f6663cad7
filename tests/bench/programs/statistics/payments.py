import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.cluster import KMeans

df = pd.read_csv("payments.csv")
bands = KMeans(n_clusters=3, tol=0, random_state=0).fit(df[["cents"]])
totals = df.groupby("method")["cents"].sum()
sns.barplot(x=totals.index, y=totals.values, color="teal")
sns.despine()
plt.savefig("totals.png")
print(f"{bands.cluster_centers_[:, 0] @ np.bincount(bands.labels_):.2f}")
