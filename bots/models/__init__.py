"""One call to a language model or a decision model, and what it cost."""
