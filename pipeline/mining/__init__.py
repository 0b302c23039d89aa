"""Association rules. `command` is the way in, and `apriori` is the algorithm."""
