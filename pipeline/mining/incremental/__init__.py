"""`--incremental`: one run keeps its counts, and the next corrects them by the baskets that have changed.

A run keeps the frequent itemsets, and also the pre-large ones (Hong, Wang and Tao, 2001): those that reach a lower
count, two thirds of the minimum. The gap between the two is the margin. An itemset that was not kept can become
frequent only if the baskets that came since hold it often enough to span the margin, so only those recent baskets need
to be mined. When they grow too many, or the threshold falls below the lower count, all the baskets are mined again.
"""
