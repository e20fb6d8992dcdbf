"""The views of the Bedrock jobs page, and the metric editor that the Judges page shares."""
