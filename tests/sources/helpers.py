import openpyxl

import pipeline


def baskets(source, **options):
    named = {} if "layout" in options else {"basket": "basket", "item": "item"}
    result = pipeline.rules(source, **{**named, "max_length": 1, **options})
    names = dict(result.items.select("item_id", "item").rows())
    return {
        key: sorted(names[each] for each in ids) for key, ids in result.transactions.select("basket", "item_ids").rows()
    }


def features(source, **options):
    return pipeline.cluster(source, k=1, **options).points["features"].to_list()


def sheet(rows, name="s.xlsx", **others):
    book = openpyxl.Workbook()
    for title, content in {"Sheet": rows, **others}.items():
        target = book.active if title == "Sheet" else book.create_sheet(title)
        for row in content:
            target.append(row)
    book.save(name)
    return name


def lists(source, **options):
    """The baskets of a list, in order."""
    found = baskets(source, layout="list", **options)
    return [found[key] for key in sorted(found, key=int)]


def counts(source, **options):
    return dict(pipeline.rules(source, max_length=1, **options).items.select("item", "count").rows())
