"""Runs a network specification for many subjects at once. It knows nothing of designs or circuits."""
