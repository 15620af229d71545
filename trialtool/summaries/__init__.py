"""Descriptions of a cohort: counts, follow-up, baseline characteristics, subgroups, safety and conduct."""
