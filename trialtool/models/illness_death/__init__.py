"""The illness-death model: piecewise-constant hazards of first relapse, death before it, and death after it."""
