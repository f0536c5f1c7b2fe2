#!/usr/bin/env python
"""The same commands as `pokeladder`."""

import sys

from pokeladder.cli import main

if __name__ == "__main__":
    sys.exit(main())
