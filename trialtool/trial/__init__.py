"""The trial, its columns and endpoints, the cut-off, and changes between transfers."""
