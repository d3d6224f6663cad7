import pandas as pd
import seaborn as sns
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeRegressor

df = pd.read_csv("hours.csv", sep=";").sort_values("project")
projects = OrdinalEncoder().fit_transform(df[["project"]])
df["forecast"] = DecisionTreeRegressor(random_state=0).fit(projects, df["hours"]).predict(projects)
sns.set_theme(style="whitegrid")
ax = sns.barplot(data=df, x="project", y="forecast", estimator="sum", errorbar=None)
ax.figure.savefig("totals.png")
print(f"{df['forecast'].sum():.2f}")
