"""Other ways to compute the same metrics. Each peer imports only what it needs, when it runs."""
