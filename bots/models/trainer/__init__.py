"""The `trainer` harness: recall, shortlist, simulate, choose."""
