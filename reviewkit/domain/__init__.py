"""Values and rules that every other package shares. Nothing here touches a database or a network."""
