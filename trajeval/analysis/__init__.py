"""What is made of the tallies: slices, intervals, comparisons, gates and mobility analyses."""
