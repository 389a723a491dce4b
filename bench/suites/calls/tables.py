"""Reading and transforming tables. The size is the number of rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from nearfield import tables

from ...case import Workloads
from ...data.datasets import sample_glosses
from .registry import register_benchmark

SIZES = 50, 20_000, 200_000


def _generate_survey(row_count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "city": rng.choice(["Köln", "Paris", "New York"], row_count),
            "age": rng.integers(18, 90, row_count),
            "price": rng.lognormal(3, 1, row_count).round(2),
            "comment": rng.choice(sample_glosses(5000).X, row_count),
        }
    )


def _prepare_readers(path: str, read_with_pandas: Callable[[str], pd.DataFrame]) -> Workloads:
    yield partial(tables.read, path)
    yield partial(read_with_pandas, path)


@register_benchmark("pandas", *SIZES)
def prepare_read_csv(row_count: int) -> Workloads:
    _generate_survey(row_count).to_csv("survey.csv", index=False)
    return _prepare_readers("survey.csv", pd.read_csv)


@register_benchmark("pandas", *SIZES)
def prepare_read_numbers(row_count: int) -> Workloads:
    values = np.random.default_rng(0).normal(size=(row_count, 30)).astype(np.float32)
    pd.DataFrame(values).add_prefix("x").to_csv("numbers.csv", index=False)
    return _prepare_readers("numbers.csv", pd.read_csv)


@register_benchmark("pandas", *SIZES)
def prepare_read_json(row_count: int) -> Workloads:
    _generate_survey(row_count).to_json("survey.jsonl", orient="records", lines=True)
    return _prepare_readers("survey.jsonl", partial(pd.read_json, lines=True))


@register_benchmark("pandas", *SIZES)
def prepare_read_parquet(row_count: int) -> Workloads:
    _generate_survey(row_count).to_parquet("survey.parquet")
    return _prepare_readers("survey.parquet", pd.read_parquet)


@register_benchmark("pandas", 50, 2000, 20_000)
def prepare_read_workbook(row_count: int) -> Workloads:
    _generate_survey(row_count).to_excel("survey.xlsx", index=False)
    return _prepare_readers("survey.xlsx", partial(pd.read_excel, engine="calamine"))


@register_benchmark("scikit-learn", *SIZES)
def prepare_vectorize(row_count: int) -> Workloads:
    table = _generate_survey(row_count).drop(columns="comment")
    yield lambda: tables.TableVectorizer().fit_transform(table)
    transformer = make_column_transformer(
        (OneHotEncoder(), ["city"]), (StandardScaler(), ["age", "price"])
    )
    yield lambda: transformer.fit_transform(table)


@register_benchmark("pandas", *SIZES)
def prepare_shrink(row_count: int) -> Workloads:
    table = _generate_survey(row_count)

    def downcast_columns() -> pd.DataFrame:
        result = table.astype({"city": "category", "comment": "category"})
        for column, target_type in ("age", "unsigned"), ("price", "float"):
            result[column] = pd.to_numeric(table[column], downcast=target_type)
        return result

    yield lambda: tables.shrink(table)
    yield downcast_columns


@register_benchmark("DuckDB", 50, 200_000, 2_000_000)
def prepare_cube(row_count: int) -> Workloads:
    table = _generate_survey(row_count).drop(columns="comment")
    yield lambda: tables.cube(table, ["city", "age"], "price")
    import duckdb

    connection = duckdb.connect()
    connection.register("facts", table)
    query = "SELECT city, age, count(*), sum(price) FROM facts GROUP BY CUBE (city, age)"
    yield lambda: connection.execute(query).df()
