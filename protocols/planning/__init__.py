"""Works a design out in full: cohorts, trial types, schedules and the timing of lesions."""
