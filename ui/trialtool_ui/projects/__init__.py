"""Saving and opening projects, and bringing new data into one."""
