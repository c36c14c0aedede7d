"""What happens to a subject: designs, schedules, the driver, and the library of published experiments."""
