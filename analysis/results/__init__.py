"""The types that runs, replications, sweeps, screens, fits and grids return."""
