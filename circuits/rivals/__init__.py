"""Small circuits against which the two papers' can be compared."""
