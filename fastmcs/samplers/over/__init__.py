"""The samplers that add rows."""
