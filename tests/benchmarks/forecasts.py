"""How well `forecast` does, and how fast, beside `lifetimes`.

The method was chosen on other cuts of these shops, and never on these.
"""

import sys
from datetime import timedelta
from functools import partial

import duckdb
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import pipeline
from tests.benchmarks import datasets
from tests.benchmarks import lifetime_peers as peers
from tests.benchmarks.measure import BASKETRY, BUILD, clear, race, ratios
from tests.benchmarks.mining import DB

HEADER = ("Workload", "basketry", "lifetimes", "Tuned", "Time", "Memory")
# How each measure of accuracy is written, where that is not to three places.
FORMATS = {"Calibration gap": ".2f", "Bias": "+.0%"} | dict.fromkeys(
    ("Loss caught", "By recency", "By eight weeks"), ".0%"
)
# The day of each cut, counted from the first of the sales, and its horizon in days.
CUTS = {
    "CDNOW": [(272, 273), (365, 90), (455, 90)],
    "Online Retail": [(193, 90), (283, 90), (345, 28)],
    "CJ": [(185, 90), (275, 90), (337, 28)],
    "Ta-Feng": [(63, 28), (91, 28)],
}


def cdnow():
    cells = f"""SELECT string_split_regex(trim(line), ' +') AS cells
        FROM read_csv('{datasets.public("exports/cdnow.txt.gz")}', columns = {{'line': 'VARCHAR'}}, header = true)"""
    columns = """cells[1]::BIGINT AS customer, strptime(cells[2], '%Y%m%d')::DATE AS time, cells[3]::INT AS quantity,
        cells[4]::DOUBLE AS amount"""
    return datasets.built("cdnow.parquet", lambda: f"SELECT {columns} FROM ({cells})")


def lines_of(shop):
    """(customer, day, quantity, amount). A return has a quantity of 0 or less."""
    queries = {
        "CDNOW": lambda: f"SELECT customer, time, quantity, amount FROM '{cdnow()}'",
        "Online Retail": lambda: (
            "SELECT CustomerID, InvoiceDate[:10], Quantity::INT, Quantity::INT * UnitPrice::DOUBLE "
            f"FROM read_csv('{datasets.public('online-retail')}/*.csv.gz', all_varchar = true) WHERE CustomerID <> ''"
        ),
        "CJ": lambda: f"SELECT customer, time, quantity, amount FROM '{datasets.journey_with_roles()}'",
        "Ta-Feng": lambda: f"SELECT customer, date, 1, amount FROM '{datasets.public('ta_feng.parquet')}'",
    }
    named = f"({queries[shop]()}) AS lines(customer, day, quantity, amount)"
    return duckdb.sql(f"SELECT customer, day::DATE AS day, quantity, amount::DOUBLE AS amount FROM {named}").df()


def known_at(lines, cut):
    """The lines up to a cut. The models know no refunds, so each is moved to its customer's last purchase."""
    past = lines[lines["day"] <= cut].sort_values(["day", "quantity"], ascending=[True, False])
    bought_on = past["day"].where(past["quantity"] > 0).groupby(past["customer"]).ffill()
    return past.assign(true_day=past["day"], day=bought_on).dropna()


def totals(lines, customers, after, days):
    """Each customer's visits and spending in so many days after a given one."""
    part = lines[lines["day"].between(after + timedelta(1), after + timedelta(days))]
    visits = part[part["quantity"] > 0].groupby("customer")["day"].nunique()
    return [
        each.reindex(customers, fill_value=0).to_numpy() for each in (visits, part.groupby("customer")["amount"].sum())
    ]


def loss_caught(risk, lost):
    return lost[np.argsort(-risk, kind="stable")[: len(risk) // 10]].sum() / lost.sum()


def one_cut(lines, day, horizon):
    cut = lines["day"].min() + timedelta(day)
    roles = {"customer": "customer", "date": "day", "amount": "amount", "quantity": "quantity"}
    as_of = str((cut + timedelta(horizon)).date())
    trials = pipeline.forecast(lines, horizon=f"{horizon} days", as_of=as_of, quiet=True, **roles).forecast_trials
    ours = trials.filter(method="basketry").row(0, named=True)

    past = known_at(lines, cut)
    summary = peers.summarise(past)
    assert len(summary) == ours["cases"]
    visits, amount = totals(lines, summary.index, cut, horizon)
    per_visit, rivals = (
        peers.amount_per_visit(summary),
        {"same": totals(lines, summary.index, cut - timedelta(horizon), horizon)},
    )
    for model in peers.MODELS:
        expected = peers.expected_visits(model, summary, horizon)
        rivals[model] = expected, expected * per_visit

    figures = {}
    for at, (noun, actual) in enumerate({"visits": visits, "amount": amount}.items()):
        errors = {name: np.sqrt(np.mean((forecast[at] - actual) ** 2)) for name, forecast in rivals.items()}
        figures[f"RMSE of {noun}"] = ours[f"{noun}_rmse"] / min(errors.values())
        figures[f"RMSE of {noun}, to BG/NBD"] = ours[f"{noun}_rmse"] / errors["BG/NBD"]
    figures["AUC"] = ours["auc"]
    figures["Best other AUC"] = max(roc_auc_score(visits > 0, expected) for expected, _ in rivals.values())
    figures |= {
        "Calibration gap": ours["calibration_gap"],
        "Bias": ours["amount_bias"],
        "Loss caught": ours["loss_caught"],
    }

    is_repeat = past["true_day"] > past.groupby("customer")["day"].transform("min")
    _, repeat_amount = totals(past.assign(day=past["true_day"])[is_repeat], summary.index, cut - timedelta(365), 365)
    usual = np.maximum(repeat_amount, 0) * horizon / summary["T"].clip(horizon, 365).to_numpy()
    lost, (_, lately) = np.maximum(usual - amount, 0), totals(lines, summary.index, cut - timedelta(56), 56)
    # Those with nothing to lose are left off the list by recency, which would otherwise catch next to nothing.
    figures["By recency"] = loss_caught((summary["T"] - summary["recency"]).to_numpy() * (usual > 0), lost)
    figures["By eight weeks"] = loss_caught(usual - lately * horizon / 56, lost)
    return figures


def accuracy():
    rows = {}
    for shop, cuts in CUTS.items():
        lines = lines_of(shop)
        rows |= {f"{shop}, {day + 1}, {horizon}": one_cut(lines, day, horizon) for day, horizon in cuts}
    gains = 1 - pd.DataFrame(rows).T.filter(like="BG/NBD").mean()
    mean = {name.split(",")[0]: f"{gain:.1%} below BG/NBD" for name, gain in gains.items()}
    return [*(_written(case, figures) for case, figures in rows.items()), {"Case": "mean", **mean}]


def _written(case, figures):
    return {"Case": case} | {name: format(value, FORMATS.get(name, ".3f")) for name, value in figures.items()}


def cdnow_times(copies):
    """Each copy has customers of its own, whose days after their first are moved by up to a week, by a hash."""
    moved = "time - CASE WHEN time > first_day + 7 THEN CAST(hash(customer, time, copy) % 7 AS INT) ELSE 0 END"
    query = f"""
        SELECT customer * 100 + copy AS customer, {moved} AS time, amount + copy / 100 AS amount
        FROM (SELECT *, min(time) OVER (PARTITION BY customer) AS first_day FROM '{cdnow()}'),
            range({copies}) AS copies(copy)
        ORDER BY 2"""
    return datasets.built(f"cdnow_x{copies}.parquet", lambda: query)


def speed(dataset, horizon, *options):
    source = dataset()
    roles = ["--customer", "customer", "--date", "time", "--amount", "amount", *options]
    peer = [sys.executable, "-m", peers.__name__, source, BUILD / "peer.parquet", horizon]
    commands = {"basketry": [*BASKETRY, "forecast", source, *roles, "--horizon", f"{horizon} days", "--db", DB]}
    commands |= {manner: [*peer, manner] for manner in ("as documented", "tuned")}
    ours, documented, tuned = race(commands, before=clear(DB)).values()
    return ours, documented, tuned, *ratios(ours, tuned)


TA_FENG = partial(datasets.ta_feng_sales, 32)
WORKLOADS = {
    "forecast-accuracy": accuracy,
    "forecast-cdnow": partial(speed, cdnow, 90),
    "forecast-cdnow-x43": partial(speed, partial(cdnow_times, 43), 90),
    "forecast-ta-feng-x32": partial(speed, TA_FENG, 28),
    "forecast-ta-feng-x32-items": partial(speed, TA_FENG, 28, "--basket", "basket", "--item", "item"),
    "forecast-cj-x24-items": partial(
        speed, partial(datasets.journey_sales, 24), 90, "--basket", "basket", "--item", "item"
    ),
}
