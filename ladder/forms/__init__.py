"""The forms of the site and the admin."""
