"""As exercises.py, for the statistics libraries. None of it may warn, or a program would not."""

import io
from importlib import import_module
from typing import Any

ROWS = 120


def _table() -> Any:
    chance = import_module("numpy.random").default_rng(0)
    size, age = chance.normal(size=(2, ROWS))
    return import_module("pandas").DataFrame(
        {
            "size": size,
            "age": age,
            "price": 2 * size - age + chance.normal(size=ROWS),
            "place": chance.choice(["North", "South", "East"], ROWS),
        }
    )


def _learn(name: str) -> Any:
    return import_module(f"sklearn.{name}")


def models() -> None:
    table, metrics, linear = _table(), _learn("metrics"), _learn("linear_model")
    split = _learn("model_selection").train_test_split
    known, unseen, prices, answers = split(table[["size", "age"]], table["price"], random_state=0)
    guesses = linear.LinearRegression().fit(known, prices).predict(unseen)
    metrics.r2_score(answers, guesses)
    metrics.mean_squared_error(answers, guesses)
    scaled = _learn("preprocessing").StandardScaler().fit_transform(known)
    _learn("cluster").KMeans(3, random_state=0).fit(scaled)
    _learn("decomposition").PCA(2).fit_transform(scaled)
    for model in (linear.LogisticRegression(), _learn("ensemble").RandomForestClassifier(2)):
        metrics.classification_report(answers > 0, model.fit(known, prices > 0).predict(unseen))


def charts() -> None:
    table, seaborn, pyplot = _table(), import_module("seaborn"), import_module("matplotlib.pyplot")
    figure, (first, second, third) = pyplot.subplots(1, 3)
    seaborn.scatterplot(table, x="size", y="price", hue="place", ax=first)
    seaborn.histplot(table, x="price", kde=True, ax=second)
    seaborn.heatmap(table.corr(numeric_only=True), annot=True, ax=third)
    figure.tight_layout()
    figure.savefig(io.BytesIO(), format="png")
    pyplot.close(figure)
    import_module("matplotlib.font_manager")._get_font.cache_clear()


def inference() -> None:
    table, stats = _table(), import_module("scipy.stats")
    stats.ttest_ind(table["size"], table["age"])
    stats.pearsonr(table["size"], table["price"])
    formulas = import_module("statsmodels.formula.api")
    str(formulas.ols("price ~ size + place", table).fit().summary())
