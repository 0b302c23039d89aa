"""Keeps lines in the results database, for `load` and `--incremental`, and updates them by reading only what changed.

Start at `update.py`, which takes these steps. `schema.py` lists the tables.

1. `reading.py` reads the parts of the source that have changed. `invalidation.py` says when all must be read.
2. `encoding.py` checksums the partitions that were read, and `manifest.py` plans which to add and which to remove.
3. `encoding.py` makes the added lines into pieces, and `pieces.py` works out what the tables become.
4. For `--incremental`, `baskets.py` then gives the result to mining.

These terms are used here, beside those of `pipeline.sales`:

line store  The hidden tables that hold one set of lines. It has nothing to do with the role `store`, which is a shop.
part        One of a source's files, or one day of a server's table.
stamp       Text that changes whenever a part could have, such as a file's size and times.
extract     The smallest set of parts that can be read again alone. It is one part, unless a `--query` has hidden which
            file each line came from: then it is all the parts that were read together.
partition   One extract's lines of one day. It is recognised by its checksum, and is stored or removed whole.
manifest    The record of a source's parts and partitions, and of how they were read, for the next run to compare with.
delta       The pieces that one run adds, and the partitions that it removes.
touched     Said of a basket that gains or loses a piece, and of all that basket's pieces.

Items, customers and stores are dictionary-encoded: a piece holds integer codes, which last from run to run.
"""
