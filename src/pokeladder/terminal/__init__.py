"""What the commands share: reading their arguments, and printing."""
