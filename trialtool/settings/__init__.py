"""The tables of the plan. Each stage takes its own."""
