"""Users' files: game logs, bundles, experiment folders and tables of results."""
