"""Widgets that draw a `Section`."""
