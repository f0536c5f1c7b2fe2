// Proves each play of a position right or wrong, as docs/situations.md describes.
'use strict';

const { Dice, mix } = require('../../src/pokeladder/battle/showdown/engine/rollouts/dice.js');
const { snapshot } = require('../../src/pokeladder/battle/showdown/engine/rollouts/snapshot.js');
const { choicesOf, distinctChoicesOf, plainest, playTurn } = require('./game.js');

// A team sheet does not show a spread, so a verdict must hold for the foe's own, for no training
// at all, and for the most in every stat.
const BUILDS = [null, { evs: 0, nature: 'Hardy' }, { evs: 252, nature: 'Hardy', speed: 1.1 }];
// For each reply and build: the dice tried, and how many of them must give the result.
const RIGHT = { dice: 16, needed: 15 };
const WRONG = { dice: 8, needed: 4 };
// In later turns every one must.
const LATER_DICE = 10;
const TURNS_TO_WIN = 2;
const TURNS_TO_LOSE = { singles: 2, doubles: 3 };

class TooLong extends Error {}

function rebuildStats(pokemon, { evs, nature, speed = 1 }) {
  const spread = amount => Object.fromEntries(Object.keys(pokemon.species.baseStats).map(stat => [stat, amount]));
  const set = { ...pokemon.set, nature, evs: spread(evs), ivs: spread(31) };
  const { hp, ...stats } = pokemon.battle.spreadModify(pokemon.species.baseStats, set);
  Object.assign(pokemon.storedStats, stats, { spe: Math.floor(stats.spe * speed) });
  const left = pokemon.hp && Math.max(1, Math.round((pokemon.hp * hp) / pokemon.maxhp));
  Object.assign(pokemon, { hp: left, maxhp: hp, baseMaxhp: hp });
  pokemon.updateSpeed();
}

/** Tells apart the positions that one turn can lead to. */
function keyOf(battle) {
  const effects = table => Object.values(table).map(({ id, duration, counter, hp }) => [id, duration, counter, hp]);
  const one = pokemon =>
    pokemon.fainted || [
      [pokemon.hp, pokemon.status, pokemon.item, pokemon.terastallized, pokemon.boosts, pokemon.storedStats],
      [pokemon.statusState.time, pokemon.statusState.stage, pokemon.moveLastTurnResult, effects(pokemon.volatiles)],
    ];
  const { weatherState, terrainState, pseudoWeather } = battle.field;
  return JSON.stringify([
    battle.sides.map(side => [side.pokemon.map(one), effects(side.sideConditions)]),
    effects([weatherState, terrainState, ...Object.values(pseudoWeather)]),
  ]);
}

class Prover {
  /** `own` is a side's index. It gives up after playing `patience` turns. */
  constructor(battle, own, patience = Infinity) {
    Object.assign(this, { battle, own, foe: 1 - own, patience });
    this.restore = snapshot(battle);
    this.dice = battle.prng.rng = new Dice(0);
    this.known = new Map();
    this.plays = distinctChoicesOf(battle.sides[own]);
    this.replies = distinctChoicesOf(battle.sides[this.foe]);
  }

  /** Whether `winner` then has won, or can force a win in the `turns` that are left after this one. */
  leadsToWin(choices, seed, winner, turns) {
    if (--this.patience < 0) throw new TooLong();
    const { battle } = this;
    this.dice.reseed(seed);
    playTurn(battle, choices);
    if (battle.ended) return battle.winner === battle.sides[winner].name;
    // With all four still standing there are too many choices, and so nothing is proved.
    if (!turns || battle.getAllActive().length === 4) return false;
    const key = `${winner} ${turns} ${keyOf(battle)}`;
    if (!this.known.has(key)) this.known.set(key, this.canForce(winner, turns));
    return this.known.get(key);
  }

  canForce(winner, turns) {
    const restore = snapshot(this.battle);
    const [own, answers] = [winner, 1 - winner].map(side => distinctChoicesOf(this.battle.sides[side]));
    const holds = (choice, answer, die) => {
      restore();
      return this.leadsToWin(winner ? [answer, choice] : [choice, answer], mix(turns, die), winner, turns - 1);
    };
    const dice = [...Array(LATER_DICE).keys()];
    return own.some(choice => dice.every(die => answers.every(answer => holds(choice, answer, die))));
  }

  trial(play, reply, build, die, winner, turns) {
    this.restore();
    if (BUILDS[build]) {
      for (const pokemon of this.battle.sides[this.foe].pokemon)
        rebuildStats(pokemon, BUILDS[build]);
    }
    return this.leadsToWin(this.own ? [reply, play] : [play, reply], mix(1000 + build, die), winner, turns - 1);
  }

  /** The fewest dice that any of `replies` leaves to `winner`; or null, if that is too few. */
  count(play, replies, winner, turns, { dice, needed }) {
    const misses = replies.map(() => BUILDS.map(() => 0));
    for (let die = 0; die < dice; die++) {
      for (const [index, reply] of replies.entries()) {
        for (const build of BUILDS.keys()) {
          if (this.trial(play, reply, build, die, winner, turns)) continue;
          if (++misses[index][build] > dice - needed) return null;
        }
      }
    }
    return dice * BUILDS.length - Math.max(...misses.map(each => each.reduce((sum, missed) => sum + missed)));
  }

  asRight(play, turns) {
    const times = this.count(play, this.replies, this.own, turns, RIGHT);
    return times && { turns, times, of: RIGHT.dice * BUILDS.length };
  }

  asWrong(play, turns) {
    for (const reply of this.replies) {
      if (![0, 1, 2].some(die => this.trial(play, reply, 0, die, this.foe, turns))) continue;
      const times = this.count(play, [reply], this.foe, turns, WRONG);
      if (times) return { turns, times, of: WRONG.dice * BUILDS.length, beaten_by: reply };
    }
    return null;
  }

  /** `mayBeRight` saves the work of proving a play right that the caller would not accept. */
  verdict(play, mayBeRight) {
    for (let turns = 1; turns <= TURNS_TO_LOSE[this.battle.gameType]; turns++) {
      const found = this.asWrong(play, turns) ?? (mayBeRight && turns <= TURNS_TO_WIN && this.asRight(play, turns));
      if (found) return found;
    }
    return null;
  }

  /** A verdict for every play; or null, if one is in doubt. */
  prove(mayBeRight = () => true) {
    const side = this.battle.sides[this.own];
    const twins = choicesOf(side).map(play => [play, plainest(side, play)]);
    const verdicts = new Map();
    // The wrong ones first: they are the quicker to prove, and the likelier to be in doubt.
    for (const play of [...this.plays].sort((one, other) => mayBeRight(one) - mayBeRight(other))) {
      verdicts.set(play, this.verdict(play, mayBeRight(play)));
      if (!verdicts.get(play)) return null;
    }
    return Object.fromEntries(twins.map(([play, twin]) => [play, verdicts.get(twin)]));
  }
}

module.exports = { Prover, TooLong };
