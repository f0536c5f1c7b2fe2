"""What the pages and the API both show."""
