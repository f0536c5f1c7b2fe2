import os
import sys

# `python -m` puts the current folder first, where a user's own battle.py would hide our package.
if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):
    del sys.path[0]

from pokeladder.cli import main

sys.exit(main())
