"""Starts the site: Django, the database and the web server."""
