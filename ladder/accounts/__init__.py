"""What one account or visitor may do: tokens, quotas and rate limits."""
