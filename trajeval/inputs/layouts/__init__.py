"""Which columns hold the predictions and the truth, and in what form, whatever the container."""
