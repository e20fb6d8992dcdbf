"""Making a judge's next version from its disagreements with the experts. Only open samples are read."""
