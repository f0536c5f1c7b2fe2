"""Every pair of some agents on the same deals, and the tables and the figure for a paper."""
