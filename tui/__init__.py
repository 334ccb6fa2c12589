"""The command line, text reports and the terminal UI. No protocol arithmetic lives here."""
