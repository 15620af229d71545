"""Columns with no role that say otherwise than those that were read."""
