"""What the pages share: identity, navigation, the rating card and widgets."""
