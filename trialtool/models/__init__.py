"""Joint models of relapse and death, behind one protocol."""
