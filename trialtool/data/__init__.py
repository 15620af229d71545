"""Readers, column mapping, checks and the cut-off."""
