"""From limits and a sealed sample to an evaluation, an approval and its evidence."""
