"""The product's settings, kept away from the user's own data."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("POKELADDER_")]:
    del os.environ[name]
os.environ.pop("DATABASE_URL", None)
os.environ.pop("REDIS_URL", None)
os.environ["POKELADDER_HOME"] = tempfile.mkdtemp(prefix="pokeladder-tests-")
atexit.register(shutil.rmtree, os.environ["POKELADDER_HOME"], ignore_errors=True)

from pokeladder.ladder.settings import *  # noqa: E402, F403
from pokeladder.ladder.settings import DATABASES, HOME  # noqa: E402

# A file, as in the product: workers use it from another thread.
DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.db")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
