"""From a design and a circuit to a result."""
