"""Every kind of agent. `kinds` lists them."""
