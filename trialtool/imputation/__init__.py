"""Imputation of unobserved deaths, and pooling."""
