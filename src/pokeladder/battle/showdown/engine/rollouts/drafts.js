// Plausible sets for a species, drawn from Showdown's own random-team generators.
'use strict';

const { remembered } = require('../overlay.js');
const { Dice, seedOf } = require('./dice.js');
const { Dex, Teams, toID } = require('./sim.js');

const DRAFTS_A_FORME = 24;
const STRANGERS_TEAMS = 128;

/** The species that a set must name, for it to be this one in battle. */
function outOfBattle(dex, species) {
  return species.battleOnly ? outOfBattle(dex, dex.species.get([species.battleOnly].flat()[0])) : species;
}

/** The random formats whose sets are most like this format's, the likest first. */
function sourcesOf(format) {
  if (format.team) return [format];
  const { gen, currentMod } = Dex.forFormat(format);
  const ids = [
    format.gameType !== 'singles' && `gen${gen}randomdoublesbattle`,
    currentMod.startsWith('champions') && 'gen9championsrandombattle',
    `gen${gen}randombattle`,
    // For the Megas of National Dex.
    gen > 7 && 'gen7randombattle',
  ];
  return ids
    .filter(Boolean)
    .map(id => Dex.formats.get(id))
    .filter(source => source.exists);
}

/** One random format's generator. */
const generatorOf = remembered(source => {
  const generator = Teams.getGenerator(source, [0, 0, 0, 0]);
  const isDoubles = source.gameType !== 'singles';
  const tables = [isDoubles && generator.randomDoublesSets, generator.randomSets, generator.randomData];
  // Each generation's generator inherits the tables of the later ones.
  const own = Dex.forFormat(source).gen === 8 || Dex.forFormat(source).gen === 1 ? generator.randomData : null;
  const table = own ?? tables.find(Boolean) ?? {};
  return id => {
    if (!table[id]) return [];
    const dice = new Dice(seedOf(id));
    return Array.from({ length: DRAFTS_A_FORME }).flatMap((_, number) => {
      generator.setSeed(dice.showdownSeed());
      try {
        return [generator.randomSet(id, {}, number % 6 === 0, isDoubles)];
      } catch {
        // Some list a species for which they have no set of this kind.
        return [];
      }
    });
  };
});

/** For a species that no generator knows: its strongest attacks, of different types. */
function plainDraft(dex, species) {
  const category = species.baseStats.atk >= species.baseStats.spa ? 'Physical' : 'Special';
  const hasCatch = move =>
    move.flags.charge || move.flags.recharge || move.selfdestruct || move.priority < 0 || move.onTry;
  const strength = move =>
    (hasCatch(move) ? 1 : Math.min(move.basePower, 100)) *
    (move.accuracy === true ? 100 : move.accuracy) *
    (species.types.includes(move.type) ? 1.5 : 1) *
    (move.category === category ? 1 : 0.5);
  const learned = [...dex.species.getMovePool(species.id, true)].map(id => dex.moves.get(id));
  const ranked = learned.filter(move => !move.isNonstandard).sort((one, other) => strength(other) - strength(one));
  const moves = ranked.filter((move, index) => ranked.findIndex(({ type }) => type === move.type) === index);
  return {
    species: species.name,
    moves: moves.slice(0, 4).map(({ id }) => id),
    ability: dex.gen < 3 ? 'No Ability' : species.abilities[0],
    item: '',
  };
}

class Drafts {
  constructor(format) {
    this.format = format;
    this.dex = Dex.forFormat(format);
    this.sources = sourcesOf(format);
    /** For a species as the log names it. `Urshifu-*` is any Urshifu. */
    this.of = remembered(shown => this.draw(shown));
    this.team = remembered(number =>
      Teams.generate(this.sources[0] ?? 'gen9randombattle', { seed: new Dice(number).showdownSeed() })
    );
  }

  draw(shown) {
    const { dex } = this;
    const species = outOfBattle(dex, dex.species.get(shown));
    const base = dex.species.get(species.baseSpecies);
    const family = [base, ...(base.otherFormes ?? []).map(name => dex.species.get(name))];
    const isSame = forme => shown.endsWith('-*') || outOfBattle(dex, forme).id === species.id;
    const isAlike = forme => !forme.isMega && `${forme.types}` === `${species.types}`;
    for (const formes of [family.filter(isSame), family.filter(isAlike)]) {
      const drafts = formes.flatMap(forme => this.drawForme(forme));
      if (drafts.length) return drafts;
    }
    return [plainDraft(dex, species)];
  }

  drawForme(forme) {
    if (
      forme.isMega &&
      this.dex.items.get(forme.requiredItem).isNonstandard &&
      !this.format.team &&
      !Dex.formats.getRuleTable(this.format).has('natdexmod')
    )
      return [];
    const drafts = this.sources.reduce((found, source) => (found.length ? found : generatorOf(source)(forme.id)), []);
    return drafts.map(draft => ({ ...draft, moves: draft.moves.map(toID), isMega: !!forme.isMega }));
  }

  /** A set that could be any Pokémon's which has not been seen. */
  stranger(dice) {
    return dice.pick(this.team(dice.below(STRANGERS_TEAMS)));
  }
}

module.exports = { draftsOf: remembered(format => new Drafts(format)), outOfBattle };
