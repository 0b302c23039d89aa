"""Association rules. `mine.py` follows a sales line to a rule, and `apriori.py` is the search itself."""
