"""Keeps lines in the results database, for `load` and `--incremental`, and updates them by reading only what changed.

Start at `update.py`, which takes these steps. `schema.py` lists the tables.

1. `reading.py` reads the parts of the source that have changed. `invalidation.py` says when all must be read.
2. `encoding.py` checksums the partitions that were read, and `manifest.py` plans which to add and which to remove.
3. `encoding.py` makes the added lines into pieces, and `pieces.py` works out what the store becomes.
4. For `--incremental`, `baskets.py` then gives the store to mining.

These terms are used here, beside those of `pipeline.sales`:

store      The hidden tables that hold one set of lines.
part       One of a source's files, or one day of a server's table.
stamp      Text that changes whenever a part could have, such as a file's size and times.
extract    The smallest set of parts that can be read again alone. It is one part, unless a `--query` has hidden which
           file each line came from: then it is all the parts that were read together.
partition  One extract's lines of one day. It is recognised by its checksum, and is stored or removed whole. A stored
           piece is never in more than one.
manifest   The record of the source's parts and partitions, and of how they were read, for the next run to compare with.
delta      What one run adds to the store and removes from it.
touched    Said of a basket that gains or loses a piece, and of all that basket's pieces.

Items, customers and stores (the shops) are dictionary-encoded: a piece holds integer codes, which last from run to run.
"""
