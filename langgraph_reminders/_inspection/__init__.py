"""Tools for seeing what reminders do."""
