"""Qualifying an installation: reference analyses, against values worked out without trialtool."""
