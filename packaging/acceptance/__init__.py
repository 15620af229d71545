"""The installer tests. packaging/verify.py runs them."""
