"""From any file to a checked trial."""
