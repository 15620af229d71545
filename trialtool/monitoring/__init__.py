"""Boundaries, conditional power and forecasts."""
