"""Text as dates, numbers and indicators."""
