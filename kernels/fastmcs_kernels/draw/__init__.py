"""Drawing synthetic rows."""
