"""What reminders cost. Run it with `make bench`."""
