"""The steps of the rail."""
