"""One module for each imputation method."""
