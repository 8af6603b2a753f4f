"""The HTML report and the Recall plot."""
