"""Every call to an outside service."""
