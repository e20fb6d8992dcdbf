"""Gates, evaluations on sealed samples, and approvals of judges."""
