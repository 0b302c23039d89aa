"""The names of rows to cluster, as R and pandas save them, and matrices that have none."""

import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline import InputError
from tests.helpers import write

POINTS = [[0.0, 1.0], [0.5, 1.0], [9.0, 8.0], [9.5, 8.0]]
NAMES = ["Ohio", "Iowa", "Utah", "Maine"]


def ids(source, **options):
    return pipeline.cluster(source, k=2, **options).labels["id"].sort().to_list()


@pytest.mark.parametrize("names", [NAMES, [12346, 12347, 12350, 12352], [1, 2, 3, 4]])
def test_the_column_with_no_name_is_the_id(names):
    frame = pd.DataFrame(POINTS, names, ["x", "y"])
    frame.to_csv("s.csv")
    frame.to_excel("s.xlsx")
    frame.to_parquet("s.parquet", index=True)
    pd.read_csv("s.csv").to_csv("again.csv", index=False)
    for source in ("s.csv", "s.xlsx", "s.parquet", "again.csv", frame):
        assert ids(source) == ids(source, features="x") == sorted(map(str, names))
    assert pipeline.cluster(frame, k=2).assign("s.csv").assignments["id"].sort().to_list() == sorted(map(str, names))


@pytest.mark.parametrize("names", [range(4), ["a", "a", "b", "c"], ["a", None, "b", "c"]])
def test_rows_are_numbered_where_that_column_names_none(names):
    assert ids(write("s.csv", pd.DataFrame(POINTS, names, ["x", "y"]).to_csv())) == ["1", "2", "3", "4"]


@pytest.mark.parametrize("width", [2, 9, 10, 120])
def test_that_column_has_one_name(width):
    pd.DataFrame(np.eye(4, width), NAMES).add_prefix("x").to_csv("s.csv")
    pd.read_csv("s.csv").to_csv("again.csv", index=False)
    for source in ("s.csv", "again.csv"):
        assert ids(source, id=pipeline.sql(f"FROM '{source}'").columns[0]) == sorted(NAMES)


@pytest.mark.parametrize("matrix", [np.array(POINTS), np.array(POINTS, np.float32), np.asfortranarray(POINTS), POINTS])
def test_a_matrix_is_rows_and_features(matrix):
    result = pipeline.cluster(matrix, k=2)
    assert result.points.sort("id")["features"].to_list() == POINTS
    labels = result.labels.sort("id")["cluster"].to_list()
    assert labels[0] == labels[1] != labels[2] == labels[3]
    assert result.assign(np.array([[9, 9]])).assignments["cluster"].to_list() == labels[-1:]


def test_other_arrays():
    assert ids(np.array([1, 2, 9])) == ["1", "2", "3"]
    assert ids(np.ma.masked_equal([[1, 1], [2, -1], [9, 9]], -1), missing="drop") == ["1", "3"]
    assert ids(np.array([("a", 1.0), ("b", 5.0)], [("name", "U1"), ("x", float)]), id="name") == ["a", "b"]
    square = np.array([[0, 1, 9], [1, 0, 9], [9, 9, 0]])
    labels = pipeline.cluster(square, k=2, precomputed=True, method="kmedoids").labels.sort("id")["cluster"]
    assert labels[0] == labels[1] != labels[2]
    for wrong in (np.zeros((2, 2, 2)), [[1, 2], [3]], [["a", "b"], ["c", "d"]]):
        with pytest.raises(InputError, match="same number of numbers"):
            ids(wrong)
