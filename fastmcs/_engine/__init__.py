"""What every method runs on: sources, passes, neighbours, plans and reports."""
