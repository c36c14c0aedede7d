"""Fits circuits to choices and to curves."""
