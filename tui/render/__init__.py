"""Drawing shared by the terminal UI and the text reports: facts in, lines out."""
