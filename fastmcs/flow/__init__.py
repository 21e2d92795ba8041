"""The one flow behind every sampler: survey, neighbours, plan, draw."""
