"""Kaplan-Meier, Cox, log-rank and restricted mean survival time."""
