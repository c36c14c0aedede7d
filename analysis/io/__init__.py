"""Reads a lab's tables, and writes files safely."""
