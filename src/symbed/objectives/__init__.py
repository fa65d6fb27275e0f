"""What formulas are judged by, one file for each objective. Lower is always better."""
