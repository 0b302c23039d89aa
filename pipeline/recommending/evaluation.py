"""`evaluate`: learn from the earlier days alone, and see how often suggestions come true in the later ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from pipeline.engines import WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings import affinities
from pipeline.mining import encoding
from pipeline.mining.tuning import Tuning
from pipeline.recommending import by_weights, groups, learning, offers, scoring
from pipeline.recommending.schema import EVALUATION
from pipeline.recommending.scoring import Cases
from pipeline.results.runs import Outcome
from pipeline.sales import window
from pipeline.sales.model import Request, Sales
from pipeline.statements import Hint, Sql, load, name, sql

OURS = "basketry"


@dataclass(frozen=True)
class EvaluationPlan:
    # The length of the held-out days, such as "28 days".
    holdout: str
    top: int
    repeats: bool
    wanted: affinities.PairCriteria


@dataclass(frozen=True)
class _Test:
    # Those that are judged, with the items that a baseline must not suggest to them.
    cases: Cases
    # (case_id, item): what they did have.
    truth: WorkingTable
    # (case_id, item_id)
    ours: WorkingTable


def evaluate(request: Request, trial: EvaluationPlan) -> Outcome:
    workspace, engine = request.workspace, request.engine.local
    with request.opened() as sales:
        outcome, days = sales.checked_outcome(), sales.period.days
        if not days or (first := window.first_day(last := days[-1], trial.holdout)) <= days[0]:
            span = f"run from {days[0]} to {days[-1]}" if days else "have no dates"
            raise InputError(f"The sales {span}, so --holdout {trial.holdout!r} leaves none to learn from. Shorten it.")
        earlier, eve = sales.before(first), first - timedelta(1)
        case = name("customer" if sales.roles.customer else "basket_key")
        values = {"purchases": sales.purchases_since(first), "earlier": earlier.lines.view}
        later = engine.create("later_items", load("recommending/evaluation/later_items", case=case, **values))
        if sales.roles.customer:
            test = _of_customers(engine, earlier, later, trial, eve)
        else:
            test = _of_baskets(engine, earlier, later, trial)
        with workspace.progress.step("baselines"):
            hits = create_in_parts(engine, "hits", _hits(engine, earlier, test, trial, eve))
    workspace.stage(request.analysis, EVALUATION, load("recommending/evaluation/evaluation", hits=hits, ours=OURS))
    return outcome.with_remarks(f"Learnt from {days[0]} to {eve}, and tried on {first} to {last}.")


def _of_baskets(engine: DuckDB, earlier: Sales, later: WorkingTable, trial: EvaluationPlan) -> _Test:
    shown = engine.create("shown_items", load("recommending/evaluation/hidden", later=later))
    if not shown.rows:
        raise InputError("No basket of the held-out days has two items. Check --basket, or lengthen --holdout.")
    known = encoding.with_counts(engine, earlier.baskets())
    paired = affinities.find_pairs(engine, known, trial.wanted, Tuning())
    with engine.progress.step("suggestions"):
        model = by_weights.model_of(engine, known.items, learning.weights(engine, known, paired), groups.text([]))
        query = "SELECT case_id, 1 AS group_id, count(*) AS size FROM $shown GROUP BY case_id"
        table = engine.create("cases", sql(query, shown=shown))
        query = (
            "SELECT case_id, item_id, 1 AS strength FROM $shown JOIN $items USING (item) WHERE NOT is_hidden ORDER BY 1"
        )
        cases = Cases(table, engine.create("held", sql(query, shown=shown, items=model.items)))
        truth = engine.create("truth", sql("SELECT case_id, item FROM $shown WHERE is_hidden", shown=shown))
        return _Test(cases, truth, scoring.best(engine, model, cases, trial.top))


def _of_customers(engine: DuckDB, earlier: Sales, later: WorkingTable, trial: EvaluationPlan, eve: date) -> _Test:
    histories = offers.learnt(engine, earlier, eve)
    tables = {"later": later, "all": histories.cases.table, "held": histories.cases.held}
    truth = engine.create("truth", sql("SELECT case_id, item FROM $later JOIN $all ON customer = case_key", **tables))
    if not truth.rows:
        raise InputError("No customer bought both before the held-out days and in them. Lengthen --holdout.")
    with engine.progress.step("suggestions"):
        table = engine.create("cases", sql("FROM $all SEMI JOIN $truth USING (case_id)", truth=truth, **tables))
        held = engine.create("held", sql("FROM $held SEMI JOIN $truth USING (case_id)", truth=truth, **tables))
        ours = scoring.best(engine, histories.model, Cases(table, held), trial.top)
        if trial.repeats:
            ours = offers.with_repeats(
                engine, histories, sql("(SELECT *, NULL AS reasons FROM $new)", new=ours), trial.top
            )
            held = engine.create("none_held", sql("FROM $held WHERE false", held=held))
    return _Test(Cases(table, held), truth, ours)


def _hits(engine: DuckDB, earlier: Sales, test: _Test, trial: EvaluationPlan, eve: date) -> Iterator[Sql]:
    """A query for each method, to run before the next is taken."""
    names = earlier.items.names

    def hits(method: str, suggested: WorkingTable) -> Sql:
        tables = {"suggested": suggested, "cases": test.cases.table, "truth": test.truth, "names": names}
        return load("recommending/evaluation/hits", method=method, items=names.rows, **tables)

    yield hits(OURS, test.ours)
    for method, since in (("best sellers", date.min), ("recent best sellers", window.first_day(eve, trial.holdout))):
        query = load(
            "recommending/evaluation/best_sellers", names=names, since=str(since), purchase_lines=earlier.purchase_lines
        ).hinted(Hint.JOINS_AS_WRITTEN)
        sellers = engine.create("best_sellers", query)
        yield hits(method, scoring.filled(engine, None, sellers, test.cases, trial.top))
    if trial.repeats:
        query = load(
            "recommending/evaluation/favourites",
            cases=test.cases.table,
            as_of=str(eve),
            top=trial.top,
            purchases=earlier.purchases,
        ).hinted(Hint.JOINS_AS_WRITTEN)
        yield hits(
            "own favourites", scoring.filled(engine, engine.create("favourites", query), sellers, test.cases, trial.top)
        )
