"""The samplers: a shared base, and one plan builder per method."""
