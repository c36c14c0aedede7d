"""Simulation 1's same/original group of Aff-ATP, written for other simulators and by hand.

Each module's `simulate` takes `Draws` and gives the responses as (trials, subjects): 0, 1, or -1 where there is none.
"""
