// Sets the effects that last only while a Pokémon stays on the field.
'use strict';

const { Effects } = require('./effects.js');
const { toID } = require('./sim.js');

const RAMPAGE_TURNS = [2, 3];

class EffectsWithVolatiles extends Effects {
  put(pokemon, id, onset, more = {}) {
    const state = this.state(id, pokemon, onset, pokemon);
    return (pokemon.volatiles[id] = Object.assign(state, state.duration < 1 && { duration: 1 }, more));
  }

  start(pokemon, id, onset) {
    const state = this.put(pokemon, id, onset);
    this.battle.singleEvent(
      'Start',
      this.battle.dex.conditions.get(id),
      state,
      pokemon,
      state.source,
      state.sourceEffect,
    );
    return state;
  }

  /** 1 if what it began this turn has yet to be counted down. */
  uncounted(stint) {
    return Number(this.view.phase === 'switch' && !this.view.turn_is_over && stint.has_acted);
  }

  setAnnounced(pokemon, stint, name) {
    const { battle } = this;
    const onset = stint.onsets[name];
    const [, kind, detail] = name.match(/^(preparing|perish|fallen|stockpile|protosynthesis|quarkdrive)(.+)$/) ?? [];
    const turnsLeft = (full, change) => ({ duration: Math.max(1, full + change - this.age(onset)) });
    switch (kind ?? name) {
      case 'preparing': {
        const duration = 1 + this.uncounted(stint);
        this.put(pokemon, 'twoturnmove', null, { move: detail, duration });
        const state = this.put(pokemon, detail, null, { duration });
        // The log does not say where it is aimed.
        return this.redraws.push(() => {
          state.targetLoc = 1 + battle.random(pokemon.side.active.length);
        });
      }
      case 'perish':
        return this.put(pokemon, 'perishsong', onset, {
          duration: Number(detail) + (this.age(onset) === 0 && !!onset),
        });
      case 'fallen':
        return Object.assign(pokemon.abilityState, { fallen: Number(detail) || 0 });
      case 'stockpile':
        return this.put(pokemon, kind, onset, { layers: Number(detail), def: -detail, spd: -detail });
      case 'protosynthesis':
      case 'quarkdrive':
        return this.put(pokemon, kind, onset, { bestStat: detail, fromBooster: stint.onsets[kind]?.detail === 'item' });
      case 'slowstart':
        return Object.assign(pokemon.abilityState, { counter: Math.max(1, 6 - this.view.turn + stint.entered_turn) });
      case 'mustrecharge':
        return this.put(pokemon, name, null, { duration: 1 + this.uncounted(stint) });
      case 'confusion':
        return this.redrawTime(pokemon, this.put(pokemon, name, onset), onset?.count ?? 0);
      case 'substitute': {
        const state = this.put(pokemon, name, onset);
        return Object.assign(state, { hp: Math.floor(state.source.maxhp / (onset?.count ? 8 : 4)) });
      }
      case 'bound': {
        const state = this.put(pokemon, 'partiallytrapped', onset, { boundDivisor: 8 });
        state.sourceEffect ??= battle.dex.moves.get('bind');
        const least = Math.max(5, this.age(onset) + 1);
        return this.redraws.push(() => {
          state.duration = battle.random(least, Math.max(least + 1, 7)) - this.age(onset);
        });
      }
      case 'taunt':
        return this.put(
          pokemon,
          name,
          onset,
          turnsLeft(3, Number(!!onset?.holder_had_acted && stint.entered_turn <= onset.upkeeps)),
        );
      case 'encore':
        return (
          pokemon.hasMove(onset?.detail ?? '') &&
          this.put(pokemon, name, onset, { move: onset.detail, ...turnsLeft(3, Number(onset.holder_had_acted)) })
        );
      case 'disable':
        return this.put(pokemon, name, onset, {
          move: toID(onset?.detail),
          ...turnsLeft(5, onset?.holder_had_acted && onset.move ? 0 : -1),
        });
      case 'dynamax':
        return Object.assign(this.start(pokemon, name, onset), { turns: this.age(onset) });
      case 'dragoncheer':
      case 'powertrick':
        return this.start(pokemon, name, onset);
      case 'transform':
        return null;
      default:
        return battle.dex.conditions.get(name).exists && this.put(pokemon, name, onset);
    }
  }

  setUnannounced(pokemon, stint) {
    const { onsets } = stint;
    for (const id of ['stall', 'allyswitch']) {
      if (onsets[id] && this.age(onsets[id]) < 2)
        this.put(pokemon, id, onsets[id], { counter: 3 ** (onsets[id].count + 1) });
    }
    for (const id of ['minimize', 'defensecurl']) if (onsets[id]) this.put(pokemon, id, onsets[id]);
    const trapper = this.battle.named(onsets.trapped?.source);
    if (trapper?.isActive) pokemon.addVolatile('trapped', trapper, null, 'trapper');
    const commanded = onsets.commander && pokemon.allies().find(ally => ally.species.baseSpecies === 'Dondozo');
    if (commanded) {
      this.put(pokemon, 'commanding', null);
      this.put(commanded, 'commanded', null, { source: pokemon });
    }
    if (pokemon.getItem().isChoice && pokemon.hasMove(stint.chose ?? ''))
      this.put(pokemon, 'choicelock', null, { move: stint.chose });
    if (pokemon.ability === 'gorillatactics') pokemon.abilityState.choiceLock = stint.chose ?? '';
    if (pokemon.ability === 'unburden' && stint.lost_item && !pokemon.item) this.put(pokemon, 'unburden', null);
    if (pokemon.ability === 'truant' && stint.streak) this.put(pokemon, 'truant', null);
    if (onsets.typechange && ['protean', 'libero'].includes(pokemon.ability))
      pokemon.abilityState[pokemon.ability] = true;
  }

  setRampage(pokemon, stint) {
    const lengths = RAMPAGE_TURNS.filter(turns => turns > stint.streak);
    const hasFailed = stint.failed_on_turn >= this.view.turn - (this.view.phase === 'move');
    if (pokemon.lastMove?.self?.volatileStatus !== 'lockedmove' || !stint.streak || !lengths.length || hasFailed)
      return;
    const extra = this.uncounted(stint);
    const state = this.put(pokemon, 'lockedmove', null, { move: pokemon.lastMove.id, duration: 1 + extra });
    this.redraws.push(() => {
      state.trueDuration = this.battle.sample(lengths) - stint.streak + extra;
    });
  }

  /** Protect, Follow Me and their like, when the position is in the middle of a turn. */
  setForThisTurn(pokemon, id) {
    const { dex } = this.battle;
    const { sideCondition, volatileStatus = id } = dex.moves.get(id);
    if (sideCondition) pokemon.side.addSideCondition(sideCondition, pokemon);
    else if (dex.conditions.get(volatileStatus).exists) this.start(pokemon, volatileStatus, null);
  }

  setVolatiles(pokemon, stint) {
    for (const name of stint.volatiles) this.setAnnounced(pokemon, stint, name);
    this.setUnannounced(pokemon, stint);
    this.setRampage(pokemon, stint);
    for (const id of stint.this_turn) this.setForThisTurn(pokemon, id);
  }
}

module.exports = { EffectsWithVolatiles };
