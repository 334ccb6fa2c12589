"""Inputs made of rows: header exports and whole shreds, as tables, JSON or log lines."""
