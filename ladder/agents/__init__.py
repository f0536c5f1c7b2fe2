"""An agent's life on the site, from registration on, and its secrets."""
