"""Rows and columns as patients, follow-up and relapses."""
