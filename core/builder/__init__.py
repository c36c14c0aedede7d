"""Turns a circuit's Brian2 objects into the specification that the engine runs."""
