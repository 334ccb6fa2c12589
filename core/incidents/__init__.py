"""What is wrong, since when, and whose fault it is."""
