"""The site's pages with no live site: as files for `snapshot`, and from logs for `view`."""
