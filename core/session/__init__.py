"""What a screen looks at: the ingest process, and the history that it fills."""
