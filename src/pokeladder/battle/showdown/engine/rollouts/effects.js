// Sets a rebuilt battle's field, side conditions and statuses, without their starting again.
'use strict';

// What a rock, Light Clay or Terrain Extender adds.
const EXTENSION = 3;
const DRAWS_TRIED = 40;
const USUAL_TIME = 3;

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
      side.sideConditions[onset.id] = {
        ...this.lastingState(onset.id, side, onset, side.active[0]),
        layers: onset.layers,
      };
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
}

module.exports = { Effects };
