"""The part of the network that runs the trials, and the tables that it reads."""
