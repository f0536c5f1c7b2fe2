// Seeded chance. Whole-number arithmetic alone, so that every machine draws alike.
'use strict';

const RANGE = 2 ** 32;

/** MurmurHash3's finaliser. */
function scramble(value) {
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return (value ^ (value >>> 16)) | 0;
}

const mix = (seed, number) => scramble((seed + Math.imul(number + 1, 0x9e3779b9)) | 0);

function seedOf(text) {
  let seed = 0;
  for (let index = 0; index < text.length; index++) seed = mix(seed, text.charCodeAt(index));
  return seed;
}

/** The option at this point, from 0 to 1, when they are laid end to end by `weight`. */
function optionAt(options, point) {
  let left = point * options.reduce((sum, option) => sum + option.weight, 0);
  return options.find(option => (left -= option.weight) < 0) ?? options.at(-1);
}

class Dice {
  constructor(seed) {
    this.reseed(seed);
  }

  reseed(seed) {
    this.seed = seed;
    this.drawn = 0;
  }

  /** As Showdown's PRNG asks of its source. */
  next() {
    return mix(this.seed, this.drawn++) >>> 0;
  }

  fraction() {
    return this.next() / RANGE;
  }

  below(count) {
    return Math.floor(this.fraction() * count);
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  shuffled(items) {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]);
  }

  /** In the form that Showdown's team generators take. */
  showdownSeed() {
    return [0, 0, 0, 0].map(() => this.below(2 ** 16));
  }
}

module.exports = { Dice, mix, optionAt, seedOf };
