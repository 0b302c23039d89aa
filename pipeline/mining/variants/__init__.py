"""The options that change a plain search: `--top`, `--antecedent` and `--consequent`, and `--hierarchy`."""
