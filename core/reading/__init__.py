"""The one way in which a command gets sets, incidents and traffic, of any input and time range."""
