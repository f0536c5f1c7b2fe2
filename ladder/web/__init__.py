"""What the pages stand on: middleware, refusals, charts, scripts and the manual."""
