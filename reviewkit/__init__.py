"""Find out whether an LLM judge can stand in for your experts."""
