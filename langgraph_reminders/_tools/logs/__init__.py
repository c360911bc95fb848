"""Reading recorded conversations, in the forms that they get saved in."""
