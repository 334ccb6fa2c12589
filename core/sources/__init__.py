"""The world to batches of packets: files, rows, live interfaces and the compact description."""
