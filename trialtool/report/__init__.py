"""Results as tables and charts, then the workbook."""
