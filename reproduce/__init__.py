"""The papers' experiments and a wide study: `python -m reproduce`."""
