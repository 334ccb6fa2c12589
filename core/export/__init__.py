"""One definition of a group's record, and the formats that carry it."""
