"""Scores, statistics, and the verdicts on checks and claims."""
