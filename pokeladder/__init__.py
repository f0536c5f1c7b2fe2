"""Pokéladder's command line. No Python name is public: see docs/compatibility.md."""
