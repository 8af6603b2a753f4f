"""One module per output format, each imported only when it is asked for."""
