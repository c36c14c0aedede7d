"""What we make of results: the result type, measures, statistics, claims, plots and reports."""
