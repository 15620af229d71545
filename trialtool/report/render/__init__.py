"""Sections as text and as workbooks."""
