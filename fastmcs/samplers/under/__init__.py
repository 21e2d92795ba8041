"""The samplers that drop rows."""
