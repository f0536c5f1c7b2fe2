"""The operator's pages. Importing a module registers its tables."""

from pokeladder.ladder.admin import competitions as competitions
from pokeladder.ladder.admin import ladders as ladders
