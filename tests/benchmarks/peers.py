"""The other tools, each from a Parquet file to its result on disk, in the quickest way that we could find."""

import gc
import math
import os
import sys
from fractions import Fraction
from functools import partial


def pyfim(algorithm, source, target, support, confidence):
    """DuckDB gathers the baskets faster than Polars or NumPy, and shared item objects halve the cost of the lists."""
    gc.disable()
    import duckdb
    import fim
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    with duckdb.connect() as connection:
        lists = connection.sql(f"SELECT list(item) FROM '{source}' GROUP BY basket").to_arrow_table()[0]
    lists = lists.combine_chunks()
    coded = pc.dictionary_encode(lists.values)
    names, codes, offsets = coded.dictionary, coded.indices.to_numpy(), lists.offsets.to_numpy()
    objects = np.arange(len(names)).astype(object)
    del lists, coded
    baskets = []
    for start in range(0, len(offsets) - 1, 8192):
        edges = offsets[start : start + 8193]
        items, edges = tuple(objects[codes[edges[0] : edges[-1]]].tolist()), (edges - edges[0]).tolist()
        baskets += map(items.__getitem__, map(slice, edges, edges[1:]))
    del codes
    pa.default_memory_pool().release_unused()
    count = math.ceil(Fraction(support) * len(baskets))
    # A hair under the threshold, or pyfim's floating point loses the rules that meet it exactly.
    percent = float(confidence) * 100 - 1e-10
    rules = getattr(fim, algorithm)(baskets, target="r", supp=-count, conf=percent, zmin=2, report="acl", mode="o")
    heads, bodies, counts, confidences, lifts = ([rule[at] for rule in rules] for at in range(5))
    bodies = pa.array(bodies, pa.list_(pa.int32()))
    antecedents = pa.ListArray.from_arrays(bodies.offsets, names.take(bodies.values))
    columns = {"antecedent": antecedents, "consequent": names.take(pa.array(heads, pa.int32())), "count": counts}
    pq.write_table(pa.table(columns | {"confidence": confidences, "lift": lifts}), target)


def rusket(source, target, support, confidence, *, with_revenue=False):
    """Its FP-growth, the quickest of its miners, on a sparse matrix. A Polars join then makes the rules."""
    import numpy as np
    import polars as pl
    import pyarrow as pa

    matrix, names, total, least = _sparse_baskets(source, Fraction(support), with_revenue)
    edges = matrix.indptr[np.diff(matrix.indptr, prepend=-1) > 0].astype(np.int32)  # Empty rows cost the miner time.
    items = matrix.indices.astype(np.int32, copy=False)
    counts, edges, items = _rusket_core().fpgrowth_from_csr(edges, items, len(names), least, None)
    counts, edges = counts.astype(np.int64), edges.astype(np.int64)
    # A set is known by the sum of a random number for each item, so a subset's number is one subtraction away.
    marks = np.random.default_rng(1).integers(2**64, size=len(names), dtype=np.uint64).take(items)
    sums, lengths, share = np.add.reduceat(marks, edges[:-1]), np.diff(edges), Fraction(confidence)
    sets = pl.LazyFrame({"sum": sums, "of": counts}).with_row_index("set")
    parts = pl.LazyFrame({"sum": sums.repeat(lengths) - marks, "count": counts.repeat(lengths), "item": items})
    if with_revenue:
        parts = parts.with_columns(whole=np.arange(len(sums)).repeat(lengths))
    is_confident = pl.col("count") * share.denominator >= pl.col("of") * share.numerator
    rules = parts.join(sets, on="sum").filter(is_confident).collect()
    singles = np.flatnonzero(lengths == 1)
    shares = np.bincount(items[edges[singles]], counts[singles]) / total
    lists = pl.Series(pa.LargeListArray.from_arrays(edges, names.gather(items).to_arrow()))
    revenue = {}
    if with_revenue:
        wholes = rules["whole"].to_numpy()
        asked = np.unique(wholes)
        itemsets = [tuple(sorted(items[edges[at] : edges[at + 1]].tolist(), reverse=True)) for at in asked]
        revenue["revenue"] = _revenues(matrix, itemsets)[asked.searchsorted(wholes)]
    rules.select(
        "count",
        **revenue,
        antecedent=lists.gather(rules["set"]),
        consequent=names.gather(rules["item"]),
        confidence=(confidences := rules["count"] / rules["of"]),
        lift=confidences / shares[rules["item"].to_numpy()],
    ).write_parquet(target)


def _revenues(matrix, itemsets):
    """Each itemset narrows down its prefix's baskets, on all cores. A common item's amounts are a dense column.

    The baskets go a block at a time, so that the columns stay within memory and near the cache.
    """
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np

    used = np.unique([item for each in itemsets for item in each])
    tree = {}
    for at, itemset in enumerate(itemsets):
        branches = tree
        for column in used.searchsorted(itemset).tolist():
            node = branches.setdefault(column, [None, {}])
            branches = node[1]
        node[0] = at

    def of_block(start):
        block, totals = matrix[start : start + size][:, used].tocsc(), np.zeros(len(itemsets))
        money, held = {}, {}

        def narrow(column, baskets):
            lines = slice(*block.indptr[column : column + 2])
            holders, amounts = block.indices[lines], block.data[lines]
            if len(used) > 1000 and len(holders) * 200 < block.shape[0]:  # So many dense columns would be slower.
                fewer, places, found = np.intersect1d(baskets, holders, assume_unique=True, return_indices=True)
                return places, fewer, amounts.take(found)
            if column not in held:
                money[column], held[column] = np.zeros(block.shape[0]), np.zeros(block.shape[0], bool)
                money[column][holders], held[column][holders] = amounts, True
            places = held[column].take(baskets).nonzero()[0]
            fewer = baskets.take(places)
            return places, fewer, money[column].take(fewer)

        def descend(branches, baskets, sums):
            for column, (at, further) in branches.items():
                places, fewer, amounts = narrow(column, baskets)
                more = sums.take(places) + amounts
                if at is not None:
                    totals[at] = more.sum()
                descend(further, fewer, more)

        for column, (_, further) in tree.items():
            lines = slice(*block.indptr[column : column + 2])
            descend(further, block.indices[lines].astype(np.intp), block.data[lines])
        money.clear(), held.clear()  # `descend` refers to itself, so they would outlast the block.
        return totals

    size = -(-matrix.shape[0] // (2 * os.cpu_count()))  # Fewer blocks are slower, and so are more.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(of_block, range(0, matrix.shape[0], size)))


rusket_with_revenue = partial(rusket, with_revenue=True)


def _rusket_core():
    """The compiled module by itself, which spares the peer its package's slow imports."""
    from importlib import machinery, util

    folders = util.find_spec("rusket").submodule_search_locations
    spec = machinery.PathFinder.find_spec("_rusket", folders)
    spec.loader.exec_module(core := util.module_from_spec(spec))
    return core


def _sparse_baskets(source, support, with_amounts):
    """With the frequent items alone, numbered from the commonest."""
    import numpy as np
    import polars as pl
    from scipy.sparse import coo_array

    def numbered(values):
        if values.dtype.is_integer() and (span := values.max() - (low := values.min()) + 1) < 2 * len(values):
            return (values - low).cast(pl.Int32).to_numpy(), pl.int_range(low, low + span, eager=True)
        distinct = values.unique()
        return values.replace_strict(distinct, pl.Series(np.arange(len(distinct), dtype=np.int32))).to_numpy(), distinct

    (rows, keys), (columns, names) = map(numbered, pl.read_parquet(source, columns=["basket", "item"]))
    total = np.count_nonzero(np.bincount(rows))
    least, lines = math.ceil(support * int(total)), np.bincount(columns)
    frequent = np.flatnonzero(lines >= least)
    frequent = frequent[np.argsort(-lines[frequent])]
    ranks = np.full(len(lines), -1, np.int32)
    ranks[frequent] = range(len(frequent))
    is_kept = (columns := ranks.take(columns)) >= 0
    cells = rows[is_kept], columns[is_kept]
    values = np.ones(len(cells[0]), bool)
    if with_amounts:
        values = pl.read_parquet(source, columns=["amount"]).to_series().cast(pl.Float64).to_numpy()[is_kept]
    return coo_array((values, cells), (len(keys), len(frequent))).tocsr(), names.gather(frequent), total, least


def mlxtend(source, target, support, confidence):
    import numpy as np
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from scipy.sparse import csr_matrix

    lines = pd.read_parquet(source).drop_duplicates()
    rows, baskets = pd.factorize(lines["basket"])
    count = math.ceil(Fraction(support) * len(baskets))
    is_frequent = (lines.groupby("item")["item"].transform("size") >= count).to_numpy()
    columns, names = pd.factorize(lines["item"][is_frequent])
    matrix = csr_matrix((np.ones(len(columns), bool), (rows[is_frequent], columns)), (len(baskets), len(names)))
    if math.prod(matrix.shape) < 1e9:
        onehot = pd.DataFrame(matrix.toarray())
    else:
        onehot = pd.DataFrame.sparse.from_spmatrix(matrix)
    # Half a basket under the threshold, or mlxtend loses the itemsets that meet it exactly.
    itemsets = fpgrowth(onehot, min_support=(count - 0.5) / len(baskets))
    metrics = ["support", "confidence", "lift"]
    rules = association_rules(itemsets, len(baskets), min_threshold=float(confidence) - 1e-12, return_metrics=metrics)
    rules = rules[rules["consequents"].map(len) == 1]
    names = names.tolist()
    rules.assign(
        antecedent=[[names[item] for item in items] for items in rules["antecedents"]],
        consequent=[names[min(items)] for items in rules["consequents"]],
        count=(rules["support"] * len(baskets)).round().astype(int),
    ).drop(columns=["antecedents", "consequents"]).to_parquet(target)


def fastapriori(source, target, support, confidence):
    """It mines one length at a time, so it is called until a length has no itemsets."""
    import itertools

    import pandas as pd
    from fastapriori import find_associations

    lines, found = pd.read_parquet(source), []
    for k in itertools.count(2):
        rules = find_associations(lines, "basket", "item", k=k, min_support=float(support), sorted_by=None)
        if rules.empty:
            break
        rules = rules[rules["confidence"] >= float(confidence) - 1e-12]
        left, right = (["item_A"], "item_B") if k == 2 else ([f"antecedent_{at}" for at in range(1, k)], "consequent")
        columns = {
            "antecedent": rules[left].to_numpy().tolist(),
            "consequent": rules[right],
            "count": rules["instances"],
        }
        found.append(pd.DataFrame(columns | {"confidence": rules["confidence"], "lift": rules["lift"]}))
    pd.concat([each for each in found if len(each)]).to_parquet(target)


def mllib(source, target, support, confidence, settings):
    """FPGrowth, in a session with the settings that basketry gives its own."""
    import json

    from pyspark.ml.fpm import FPGrowth
    from pyspark.sql import SparkSession, functions

    session = SparkSession.builder.master("local[*]").config(map=json.loads(settings)).getOrCreate()
    baskets = (
        session.read.parquet(source)
        .groupBy("basket")
        .agg(functions.collect_set("item").alias("items"))
        .select("items")
        .cache()
    )
    total = baskets.count()
    threshold = (math.ceil(Fraction(support) * total) - 0.5) / total
    # One partition for each core. On CJ by product type, 8 take twice as long, and 32 eight times.
    cores = session.sparkContext.defaultParallelism
    model = FPGrowth(minSupport=threshold, minConfidence=float(confidence), numPartitions=cores).fit(baskets)
    model.freqItemsets.cache()
    rules = model.associationRules.selectExpr(
        "antecedent", "consequent[0] AS consequent", f"round(support * {total}) AS count", "confidence", "lift"
    )
    rules.write.mode("overwrite").parquet(target)
    session.stop()


def kmeans(source, target, k, restarts):
    import pyarrow as pa
    import pyarrow.parquet as pq
    from sklearn.cluster import KMeans

    fit = KMeans(int(k), n_init=int(restarts), random_state=0, copy_x=False).fit(_matrix(source))
    pq.write_table(pa.table({"cluster": fit.labels_}), target)


def onedal(source, target, k, restarts):
    """Without scikit-learn around it. A start ends when a pass gains under a millionth of the total sum of squares."""
    import daal4py
    import polars as pl

    points, k = pl.read_parquet(source).to_numpy(order="c", writable=True), int(k)
    lloyd = partial(daal4py.kmeans, k, 300, accuracyThreshold=points.var(0).sum() * len(points) / 1e6, assignFlag=True)
    greedy = partial(daal4py.kmeans_init, k, method="plusPlusDense", nTrials=2 + int(math.log(k)))
    starts = (greedy(engine=daal4py.engines_mt19937(seed=seed)).compute(points) for seed in range(int(restarts)))
    fits = (lloyd().compute(points, each.centroids) for each in starts)
    best = min(fits, key=lambda fit: fit.objectiveFunction[0, 0])
    pl.DataFrame({"cluster": best.assignments[:, 0]}).write_parquet(target)


def quitefastmst(source, target):
    """The spanning tree's edges, whose lengths are the heights of single linkage. It is spared making them a tree."""
    import polars as pl
    from quitefastmst import mst_euclid

    heights, edges = mst_euclid(pl.read_parquet(source).to_numpy(order="c", writable=True))[:2]
    pl.DataFrame({"left": edges[:, 0], "right": edges[:, 1], "height": heights}).write_parquet(target)


def fastcluster(source, target, k, method, routine):
    """`linkage` works on a matrix of distances, and `linkage_vector` on the points."""
    import fastcluster
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq
    from scipy.cluster.hierarchy import fcluster

    merges = getattr(fastcluster, routine)(_matrix(source), method)
    pq.write_table(
        pa.table(
            {
                "cluster": fcluster(merges, int(k), "maxclust"),
                "height": pa.array(np.append(np.nan, merges[:, 2]), from_pandas=True),
            }
        ),
        target,
    )


def fasterpam(source, target, k):
    """On all cores. A matrix product in single precision is the quickest way to its distances."""
    import kmedoids
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    points = _matrix(source)
    points = (points - points.mean(axis=0)).astype(np.float32)
    lengths, ones = (points**2).sum(axis=1, keepdims=True), np.ones((len(points), 1), np.float32)
    square = np.hstack([-2 * points, lengths, ones]) @ np.hstack([points, ones, lengths]).T
    np.fill_diagonal(np.sqrt(np.maximum(square, 0, out=square), out=square), 0)
    pq.write_table(pa.table({"medoid": kmedoids.fasterpam(square, int(k), random_state=0).medoids}), target)


def read_csv(source):
    """DuckDB's own reader, with its defaults, into a table."""
    import duckdb

    duckdb.execute(f"CREATE TABLE lines AS FROM read_csv('{source}')")


def _matrix(source):
    import numpy as np
    import pyarrow.parquet as pq

    return np.column_stack([column.to_numpy() for column in pq.ParquetFile(source).read().columns])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    os._exit(0)  # A peer is not charged for freeing its objects.
