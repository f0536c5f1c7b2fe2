"""Defaults and bounds of caps, quotas and rates. Commands read them before Django is set up."""

DEFAULT_TARGET_MARGIN = 50
DEFAULT_GAME_CAP = 1000
MOST_GAMES = 1_000_000
MOST_DOLLARS = 1_000_000

LONGEST_REQUEST_BYTES = 64 * 1024
LONGEST_UPLOAD_BYTES = 4 * 2**20
MOST_UPLOADED_FILES = 1000

# What one account may hold.
QUOTAS = {"agents": 20, "tokens": 10, "games_at_once": 100}
# How many in an hour.
RATES = {"failed_logins": 30, "signups": 10, "resets": 5, "registrations": 10, "checks": 30}
PUBLIC_LIMITS = QUOTAS | RATES
# One person on their own machine has nobody to crowd out.
LOCAL_LIMITS = {"failed_logins": RATES["failed_logins"]}
