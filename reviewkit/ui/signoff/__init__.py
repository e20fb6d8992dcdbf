"""The Sign-off page for judges."""
