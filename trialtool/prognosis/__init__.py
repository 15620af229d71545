"""Dynamic prediction and its validation."""
