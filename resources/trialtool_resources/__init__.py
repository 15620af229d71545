"""Icons, the simulated example trial and templates."""

from pathlib import Path

FOLDER = Path(__file__).parent
EXAMPLE_TRIAL = FOLDER / "simulated-example.xlsx"
EXAMPLE_PLAN = FOLDER / "simulated-example.toml"
