"""Small values that all of the referee shares."""
