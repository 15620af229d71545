"""The trial generator and operating characteristics."""
