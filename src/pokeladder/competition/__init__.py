"""A competition's rules, as pure functions of its results. The site and `verify` both use them."""
