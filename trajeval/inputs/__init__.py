"""From files and arrays to paired rows: containers, layouts and pairing."""
