"""Reading real rows, and describing their columns."""
