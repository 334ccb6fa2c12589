"""The flight recorder: closed sets, slots, counters and incidents, kept in SQLite."""
