"""Descriptions of a cohort: counts, follow-up, baseline characteristics and subgroups."""
