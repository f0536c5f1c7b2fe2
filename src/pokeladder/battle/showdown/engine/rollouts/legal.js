// Turns a draft into a set that a format with built teams allows. Showdown's validator is the judge.
'use strict';

const { remembered } = require('../overlay.js');
const { TeamValidator, toID } = require('./sim.js');

const STATS = ['hp', 'atk', 'def', 'spa', 'spd', 'spe'];
const SPARE_ITEMS = [
  'Sitrus Berry',
  'Focus Sash',
  'Leftovers',
  'Lum Berry',
  'Life Orb',
  'Choice Scarf',
  'White Herb',
  'Mental Herb',
  'Scope Lens',
  'Shell Bell',
];
// Sets made for singles or for random teams have these less often than built doubles teams do.
const DOUBLES_STAPLES = { fakeout: 0.85, protect: 0.75 };
const SINGLES_ONLY = new Set([
  'stealthrock',
  'spikes',
  'toxicspikes',
  'stickyweb',
  'defog',
  'rapidspin',
  'toxic',
  'wish',
]);
const FAST_BASE_SPEED = 75;
const MOST_VERDICTS = 20000;

const spread = amount => Object.fromEntries(STATS.map(stat => [stat, amount]));

class Rulebook {
  constructor(format) {
    this.validator = TeamValidator.get(format);
    this.dex = this.validator.dex;
    this.isDoubles = format.gameType !== 'singles';
    this.hasItemClause = this.validator.ruleTable.has('itemclause');
    this.verdicts = new Map();
  }

  allows(set) {
    const key = JSON.stringify(set);
    if (this.verdicts.size > MOST_VERDICTS) this.verdicts.clear();
    // It changes the set that it is given.
    if (!this.verdicts.has(key)) this.verdicts.set(key, !this.validator.validateSet(JSON.parse(key), {}));
    return this.verdicts.get(key);
  }

  allowsItem(name) {
    return !this.validator.checkItem({ name: '' }, this.dex.items.get(name), {});
  }

  canLearn(species, move) {
    const { validator, dex } = this;
    return (
      !validator.checkMove({ name: '' }, dex.moves.get(move), {}) &&
      !validator.checkCanLearn(dex.moves.get(move), dex.species.get(species))
    );
  }

  /** All into its attack, and into Speed or HP. */
  training(set, nature, dice) {
    const { dex } = this;
    const most = dex.currentMod.startsWith('champions') ? 32 : 252;
    if (dex.gen < 3) return { evs: spread(most), ivs: spread(31), nature: '' };
    const { baseStats } = dex.species.get(dex.items.get(set.item).megaStone?.[set.species] ?? set.species);
    const count = category => set.moves.filter(id => dex.moves.get(id).category === category).length;
    const lean = count('Physical') - count('Special') || baseStats.atk - baseStats.spa;
    const [attack, unused] = lean >= 0 ? ['atk', 'spa'] : ['spa', 'atk'];
    const known = dex.natures.get(nature ?? '');
    const isFast = known.plus === 'spe' ||
      (known.minus !== 'spe' && dice.fraction() < (baseStats.spe >= FAST_BASE_SPEED ? 0.85 : 0.25));
    const plus = isFast && dice.below(3) ? 'spe' : attack;
    const isWall = ['def', 'spd'].includes(known.plus);
    const trained = isWall ? { hp: most, [known.plus]: most } : { [attack]: most, [isFast ? 'spe' : 'hp']: most };
    return {
      evs: { ...spread(0), [isWall ? attack : 'spd']: 2, ...trained },
      ivs: spread(31),
      nature: nature || dex.natures.all().find(one => one.plus === plus && one.minus === unused).name,
    };
  }

  likelyMoves(set, shown, dice) {
    const { dex } = this;
    let guessed = set.moves.filter(id => !shown.includes(id));
    if (this.isDoubles) {
      const isSpare = id =>
        dex.moves.get(id).category === 'Status' || !dex.species.get(set.species).types.includes(dex.moves.get(id).type);
      const isBound = dex.items.get(set.item).isChoice || toID(set.item) === 'assaultvest';
      const protects = set.moves.some(id => dex.moves.get(id).stallingMove);
      const staples = Object.keys(DOUBLES_STAPLES).filter(
        id =>
          dice.fraction() < DOUBLES_STAPLES[id] &&
          !dex.items.get(set.item).isChoice &&
          !(id === 'protect' && (protects || isBound)),
      );
      guessed = guessed.filter(id => !SINGLES_ONLY.has(id));
      guessed = [...guessed.filter(id => !isSpare(id)).slice(0, 2), ...staples, ...guessed];
    }
    return [...new Set([...shown, ...guessed])].filter(id => this.canLearn(set.species, id)).slice(0, 4);
  }

  /** `known` has the `moves`, `item`, `ability` and `nature` that must stay. */
  settle(draft, known, { taken, ruledOut }, dice) {
    const isFree = name =>
      !ruledOut.includes(toID(name)) && !(this.hasItemClause && taken.has(toID(name))) && this.allowsItem(name);
    const item = known.item ?? [draft.item, ...dice.shuffled(SPARE_ITEMS)].find(name => name && isFree(name)) ?? '';
    const moves = this.likelyMoves({ ...draft, item }, known.moves, dice);
    const set = { ...draft, item, moves, ...this.training({ ...draft, item, moves }, known.nature, dice) };
    for (const attempt of this.plainer(set, known)) if (this.allows(attempt)) return attempt;
    // What was shown is not legal together, as when an Illusion showed it.
    return set.moves.length ? set : { ...set, moves: draft.moves };
  }

  /** The set, and then ones that guess at less. */
  *plainer(set, known) {
    const species = this.dex.species.get(set.species);
    const abilities = known.ability ? [set.ability] : new Set([set.ability, ...Object.values(species.abilities)]);
    const shown = set.moves.filter(id => known.moves.includes(id));
    const fewer = set.moves.filter(id => !shown.includes(id)).map(id => set.moves.filter(other => other !== id));
    const fewest = shown.length
      ? [shown]
      : [...set.moves, ...this.dex.species.getMovePool(species.id)].slice(0, 8).map(id => [id]);
    for (const moves of [set.moves, ...fewer, ...fewest]) {
      for (const ability of abilities) {
        for (const item of new Set([set.item, known.item ?? '']))
          if (moves.length) yield { ...set, moves, ability, item };
      }
    }
  }
}

module.exports = { rulebookOf: remembered(format => new Rulebook(format)), STATS, spread };
