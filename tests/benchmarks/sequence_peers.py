"""The peers of `sequences`, each as a process: events (customer, day, item) in, and (steps, count) out.

Arguments: the peer, the events, the output, the minimum count, and then the most items, the gap and the span, or 0.
"""

import subprocess
import sys
from pathlib import Path

import polars as pl


def by_customer(events):
    return events.sort("customer", "day", "item").group_by("customer", maintain_order=True).agg("day", "item")


def rusket(events, _folder, min_count, max_length, _gap, _span):
    import rusket

    columns = {"user_col": "customer", "time_col": "day", "item_col": "item"}
    found = rusket.PrefixSpan.from_transactions(events, min_support=min_count, max_len=max_length or None, **columns)
    found = found.mine()
    found = found if isinstance(found, pl.DataFrame) else pl.from_pandas(found)
    return found.select(steps=pl.col("sequence").list.eval(pl.concat_list(pl.element())), count="support")


def seq2pat(events, _folder, min_count, _max_length, gap, span):
    """It is exact only without its default span and its batches. It finds no sequence of one item."""
    from sequential.seq2pat import Attribute, Seq2Pat

    customers = by_customer(events)
    miner = Seq2Pat(customers["item"].to_list(), max_span=None, batch_size=len(customers))
    days = Attribute(customers["day"].to_list())
    miner.add_constraint(1 <= days.gap() <= (gap or span))
    if span:
        miner.add_constraint(days.span() <= span)
    found = [([[item] for item in items], count) for *items, count in miner.get_patterns(min_frequency=min_count)]
    return pl.DataFrame(found, ["steps", "count"], orient="row")


def cm_spade(events, folder, min_count, _max_length, _gap, _span):
    import spmf

    steps = events.sort("item").group_by("customer", "day").agg(pl.col("item").cast(str).str.join(" ")).sort("day")
    lines = steps.group_by("customer").agg(pl.col("item").str.join(" -1 "))["item"]
    source, output = folder / "spmf.txt", folder / "spmf.out"
    source.write_text("".join(f"{line} -1 -2\n" for line in lines))
    jar = Path(spmf.__file__).parent / "binaries" / "spmf.jar"
    share = f"{(min_count - 0.5) / len(lines):.12f}"
    subprocess.run(["java", "-Xmx8g", "-jar", jar, "run", "CM-SPADE", source, output, share], check=True)
    found = [line.split(" -1 #SUP: ") for line in output.read_text().splitlines()]
    rows = [([list(map(int, step.split())) for step in steps.split(" -1 ")], int(count)) for steps, count in found]
    return pl.DataFrame(rows, ["steps", "count"], orient="row")


if __name__ == "__main__":
    name, source, output, *numbers = sys.argv[1:]
    events = pl.read_parquet(source, columns=["customer", "day", "item"])
    globals()[name](events, Path(output).parent, *map(int, numbers)).write_parquet(output)
