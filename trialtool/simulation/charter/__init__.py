"""How a monitoring charter behaves: the chance of stopping at each look and why, under both tests."""
