"""Published experiments as design files, and their claims as plain data."""
