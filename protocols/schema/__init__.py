"""What a user writes: designs, their keys, and their files."""
