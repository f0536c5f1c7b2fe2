// Sets the effects that generations 1 to 4 keep in ways of their own.
'use strict';

const { EffectsWithVolatiles } = require('./volatiles.js');

// In generation 1: the hits of Wrap and its like, and the turns of Thrash.
const BINDING_HITS = [2, 2, 2, 3, 3, 3, 4, 5];
const THRASH_TURNS = [3, 4];
const STAGE_FACTORS = [0.25, 0.28, 0.33, 0.4, 0.5, 0.66, 1, 1.5, 2, 2.5, 3, 3.5, 4];
const STATUS_FACTORS = { atk: 0.5, spe: 0.25 };
const HIGHEST_STAT = 999;

class OldEffects extends EffectsWithVolatiles {
  setStatus(pokemon, status, onset, toxicStage = 0) {
    super.setStatus(pokemon, status, onset, toxicStage);
    const { gen } = this.battle;
    if (gen <= 2 && status === 'tox' && pokemon.isActive)
      this.put(pokemon, 'residualdmg', null, { counter: toxicStage });
    // It loses the turn in which it wakes, so Rest counts one turn fewer.
    if (gen === 1 && status === 'slp' && onset?.move === 'rest') pokemon.statusState.time--;
    if (gen === 3 && status === 'slp') pokemon.statusState.skippedTime = 0;
  }

  setVolatiles(pokemon, stint) {
    super.setVolatiles(pokemon, stint);
    const { gen } = this.battle;
    const { stall } = pokemon.volatiles;
    const repeats = stint.onsets.stall?.count;
    if (stall) stall.counter = gen === 2 ? 127 / 2 ** repeats : Math.min(8, 2 ** (repeats + 1));
    if (gen > 1) return;
    this.setStats(pokemon, stint);
    this.setWrapped(pokemon, stint);
    // A move that goes on is read from here.
    const slot = pokemon.moves.indexOf(stint.last_move);
    if (slot >= 0) {
      const id = stint.last_move;
      Object.assign(pokemon.side, { lastSelectedMove: id, lastEnemySelectedMove: id, lastSelectedMoveSlot: slot });
    }
  }

  /** Generation 1 stores each stat with its stage and its status already worked in. */
  setStats(pokemon, stint) {
    for (const [stat, stored] of Object.entries(pokemon.storedStats)) {
      const staged = Math.floor(stored * STAGE_FACTORS[pokemon.boosts[stat] + 6]);
      pokemon.modifiedStats[stat] = Math.min(HIGHEST_STAT, staged);
      for (let cuts = stint.cuts[stat] ?? 0; cuts > 0; cuts--) pokemon.modifyStat(stat, STATUS_FACTORS[stat]);
    }
  }

  setWrapped(victim, { wraps, wrapped_turn }) {
    const { battle, view } = this;
    const [user] = victim.side.foe.active;
    if (view.phase !== 'move' || !wraps || wrapped_turn !== view.turn - 1 || !user.lastMove) return;
    const move = user.lastMove.id;
    this.put(victim, 'partiallytrapped', null, { source: user, duration: 1 });
    const lock = this.put(user, 'partialtrappinglock', null, { move, locked: victim });
    this.redraws.push(() => {
      const hits = battle.sample(BINDING_HITS.filter(count => count >= wraps));
      delete user.volatiles.partialtrappinglock;
      if (hits === wraps) return void delete victim.volatiles.partiallytrapped;
      // Every hit does what the first did, which is rolled again.
      const damage = battle.actions.getDamage(user, victim, move);
      user.volatiles.partialtrappinglock = Object.assign(lock, { damage, totalDuration: hits, duration: hits - wraps });
    });
  }

  setRampage(pokemon, stint) {
    if (this.battle.gen > 1) return super.setRampage(pokemon, stint);
    const lengths = THRASH_TURNS.filter(turns => turns > stint.streak);
    const isOver = !stint.streak || !lengths.length || (stint.streak > 2 && pokemon.volatiles.confusion);
    if (pokemon.lastMove?.self?.volatileStatus !== 'lockedmove' || isOver) return;
    const state = this.put(pokemon, 'lockedmove', null, { move: pokemon.lastMove.id, accuracy: 255 });
    this.redraws.push(() => {
      state.time = this.battle.sample(lengths) - stint.streak;
    });
  }
}

module.exports = { OldEffects };
