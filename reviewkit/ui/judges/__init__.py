"""The views of the Judges page, and the run widgets that other pages use too."""
