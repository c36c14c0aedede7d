"""Many runs that answer one question: replications, phenomena, sweeps, screens and power."""
