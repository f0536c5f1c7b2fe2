import sys

from pokeladder.cli import main

sys.exit(main())
