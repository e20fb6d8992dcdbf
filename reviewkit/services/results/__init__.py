"""What judges' scores say about the systems: a run's summary, comparisons, faults and corrected scores."""
