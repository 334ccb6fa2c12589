"""The shred protocol as pure functions: layout, erasure code, Merkle tree and signatures."""
