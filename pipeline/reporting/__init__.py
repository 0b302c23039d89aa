"""Shows results to people: as terminal summaries, as charts, and as the HTML report."""
