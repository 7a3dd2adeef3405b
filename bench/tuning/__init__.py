"""Training problems for the smoothers, and the script that fits their constants."""
