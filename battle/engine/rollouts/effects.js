// Sets the effects that are in force on a rebuilt battle, without their starting again.
'use strict';

const { toID } = require('./sim.js');

// What a rock, Light Clay or Terrain Extender adds.
const EXTENSION = 3;
const DRAWS_TRIED = 40;
const USUAL_TIME = 3;
const RAMPAGE_TURNS = [2, 3];

class Effects {
  constructor(battle, view) {
    this.battle = battle;
    this.view = view;
    /** For what the player is not told, such as how long a sleep will last. Each rollout draws anew. */
    this.redraws = [];
  }

  age(onset) {
    return this.view.upkeeps - (onset?.upkeeps ?? this.view.upkeeps);
  }

  fullDuration(condition, source, move) {
    if (!condition.durationCallback) return condition.duration;
    // Off the field its item would not count.
    const { isActive } = source;
    source.isActive = true;
    const turns = condition.durationCallback.call(this.battle, source, source, move);
    source.isActive = isActive;
    return turns;
  }

  /** `usualSource` stands in if the log named none. */
  state(id, target, onset, usualSource) {
    const { battle } = this;
    const condition = battle.dex.conditions.get(id);
    const source = battle.named(onset?.source) ?? usualSource;
    const sourceEffect = onset?.move ? battle.dex.moves.get(onset.move) : undefined;
    const sourceSlot = (source.position < source.side.active.length ? source : source.side.active[0]).getSlot();
    const state = battle.initEffectState({ id, name: condition.name, target, source, sourceSlot, sourceEffect });
    const turns = this.fullDuration(condition, source, sourceEffect);
    if (turns) state.duration = turns - this.age(onset);
    return state;
  }

  /** One that has outlasted its time was extended by an item that the guess lacks. */
  lastingState(id, target, onset, usualSource) {
    const state = this.state(id, target, onset, usualSource);
    if (state.duration < 1) state.duration = Math.max(1, state.duration + EXTENSION);
    return state;
  }

  setField() {
    const { battle, view } = this;
    const { field } = battle;
    const anyone = battle.p1.active[0];
    if (view.weather) {
      field.weather = view.weather.id;
      field.weatherState = this.lastingState(field.weather, field, view.weather, anyone);
      if (battle.gen <= 5 && !view.weather.move) field.weatherState.duration = 0;
    }
    if (view.terrain) {
      field.terrain = view.terrain.id;
      field.terrainState = this.lastingState(field.terrain, field, view.terrain, anyone);
    }
    for (const onset of view.field) field.pseudoWeather[onset.id] = this.lastingState(onset.id, field, onset, anyone);
  }

  setSide(side, conditions) {
    for (const onset of conditions) {
      side.sideConditions[onset.id] = { ...this.lastingState(onset.id, side, onset, side.active[0]), layers: onset.layers };
    }
  }

  /** Wish, Future Sight and their like, which wait at a position. */
  setDelayed(pokemon, delayed) {
    const { battle } = this;
    const waiting = pokemon.side.slotConditions[pokemon.position];
    for (const [id, onset] of Object.entries(delayed)) {
      const state = { ...this.state(id, pokemon.side, onset, pokemon), isSlotCondition: true };
      if (id === 'wish') {
        const wish = { hp: state.source.maxhp / 2, startingTurn: onset.upkeeps % 256, sourceSlot: pokemon.getSlot() };
        if (this.age(onset) < 2) waiting.wish = Object.assign(state, wish);
      } else if (id !== 'futuremove') {
        waiting[id] = state;
      } else if (this.age(onset) < 3 && state.sourceEffect?.flags.futuremove) {
        state.sourceEffect.onTry.call(battle, state.source, pokemon);
        if (waiting[id]) Object.assign(waiting[id], { endingTurn: onset.upkeeps + 2, duration: state.duration });
      }
    }
  }

  /** Has the simulator draw its `time`, until that is more than has gone by. */
  redrawTime(pokemon, state, spent) {
    const { battle } = this;
    const condition = battle.dex.conditions.get(state.id);
    // What the foe's replies are weighed on.
    state.time = Math.max(1, USUAL_TIME - spent);
    this.redraws.push(() => {
      state.time = 0;
      for (let tries = 0; tries < DRAWS_TRIED && state.time <= spent; tries++) {
        battle.singleEvent('Start', condition, state, pokemon, state.source, state.sourceEffect);
      }
      state.time = Math.max(1, state.time - spent);
    });
  }

  setStatus(pokemon, status, onset, toxicStage = 0) {
    const state = this.state(status, pokemon, onset, pokemon.side.foe.active[0]);
    Object.assign(pokemon, { status, statusState: state });
    const spent = (onset?.count ?? 0) * (status === 'slp' && pokemon.ability === 'earlybird' ? 2 : 1);
    if (status === 'tox') state.stage = toxicStage;
    if (status === 'slp' && onset?.move === 'rest') Object.assign(state, { startTime: 3, time: 3 - spent });
    else if (status === 'slp') this.redrawTime(pokemon, state, spent);
    // Only Champions limits a freeze.
    else if (status === 'frz') Object.assign(state, { startTime: 3, time: 3 - spent });
  }

  put(pokemon, id, onset, more = {}) {
    const state = this.state(id, pokemon, onset, pokemon);
    return pokemon.volatiles[id] = Object.assign(state, state.duration < 1 && { duration: 1 }, more);
  }

  start(pokemon, id, onset) {
    const state = this.put(pokemon, id, onset);
    this.battle.singleEvent('Start', this.battle.dex.conditions.get(id), state, pokemon, state.source, state.sourceEffect);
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
        return this.redraws.push(() => { state.targetLoc = 1 + battle.random(pokemon.side.active.length); });
      }
      case 'perish': return this.put(pokemon, 'perishsong', onset, { duration: Number(detail) + (this.age(onset) === 0 && !!onset) });
      case 'fallen': return Object.assign(pokemon.abilityState, { fallen: Number(detail) || 0 });
      case 'stockpile': return this.put(pokemon, kind, onset, { layers: Number(detail), def: -detail, spd: -detail });
      case 'protosynthesis': case 'quarkdrive':
        return this.put(pokemon, kind, onset, { bestStat: detail, fromBooster: stint.onsets[kind]?.detail === 'item' });
      case 'slowstart': return Object.assign(pokemon.abilityState, { counter: Math.max(1, 6 - this.view.turn + stint.entered_turn) });
      case 'mustrecharge': return this.put(pokemon, name, null, { duration: 1 + this.uncounted(stint) });
      case 'confusion': return this.redrawTime(pokemon, this.put(pokemon, name, onset), onset?.count ?? 0);
      case 'substitute': {
        const state = this.put(pokemon, name, onset);
        return Object.assign(state, { hp: Math.floor(state.source.maxhp / (onset?.count ? 8 : 4)) });
      }
      case 'bound': {
        const state = this.put(pokemon, 'partiallytrapped', onset, { boundDivisor: 8 });
        state.sourceEffect ??= battle.dex.moves.get('bind');
        const least = Math.max(5, this.age(onset) + 1);
        return this.redraws.push(() => { state.duration = battle.random(least, Math.max(least + 1, 7)) - this.age(onset); });
      }
      case 'taunt': return this.put(pokemon, name, onset, turnsLeft(3, Number(!!onset?.holder_had_acted && stint.entered_turn <= onset.upkeeps)));
      case 'encore':
        return pokemon.hasMove(onset?.detail ?? '') && this.put(pokemon, name, onset, { move: onset.detail, ...turnsLeft(3, Number(onset.holder_had_acted)) });
      case 'disable': return this.put(pokemon, name, onset, { move: toID(onset?.detail), ...turnsLeft(5, onset?.holder_had_acted && onset.move ? 0 : -1) });
      case 'dynamax': return Object.assign(this.start(pokemon, name, onset), { turns: this.age(onset) });
      case 'dragoncheer': case 'powertrick': return this.start(pokemon, name, onset);
      case 'transform': return null;
      default: return battle.dex.conditions.get(name).exists && this.put(pokemon, name, onset);
    }
  }

  setUnannounced(pokemon, stint) {
    const { onsets } = stint;
    for (const id of ['stall', 'allyswitch']) {
      if (onsets[id] && this.age(onsets[id]) < 2) this.put(pokemon, id, onsets[id], { counter: 3 ** (onsets[id].count + 1) });
    }
    for (const id of ['minimize', 'defensecurl']) if (onsets[id]) this.put(pokemon, id, onsets[id]);
    const trapper = this.battle.named(onsets.trapped?.source);
    if (trapper?.isActive) pokemon.addVolatile('trapped', trapper, null, 'trapper');
    const commanded = onsets.commander && pokemon.allies().find(ally => ally.species.baseSpecies === 'Dondozo');
    if (commanded) {
      this.put(pokemon, 'commanding', null);
      this.put(commanded, 'commanded', null, { source: pokemon });
    }
    if (pokemon.getItem().isChoice && pokemon.hasMove(stint.chose ?? '')) this.put(pokemon, 'choicelock', null, { move: stint.chose });
    if (pokemon.ability === 'gorillatactics') pokemon.abilityState.choiceLock = stint.chose ?? '';
    if (pokemon.ability === 'unburden' && stint.lost_item && !pokemon.item) this.put(pokemon, 'unburden', null);
    if (pokemon.ability === 'truant' && stint.streak) this.put(pokemon, 'truant', null);
    if (onsets.typechange && ['protean', 'libero'].includes(pokemon.ability)) pokemon.abilityState[pokemon.ability] = true;
  }

  setRampage(pokemon, stint) {
    const lengths = RAMPAGE_TURNS.filter(turns => turns > stint.streak);
    const hasFailed = stint.failed_on_turn >= this.view.turn - (this.view.phase === 'move');
    if (pokemon.lastMove?.self?.volatileStatus !== 'lockedmove' || !stint.streak || !lengths.length || hasFailed) return;
    const extra = this.uncounted(stint);
    const state = this.put(pokemon, 'lockedmove', null, { move: pokemon.lastMove.id, duration: 1 + extra });
    this.redraws.push(() => { state.trueDuration = this.battle.sample(lengths) - stint.streak + extra; });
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

module.exports = { Effects };
