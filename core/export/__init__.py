"""One definition of a set's record, and the formats that carry it."""
