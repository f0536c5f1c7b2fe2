// Faster event dispatch, laid over the stock simulator. It decides nothing: it skips a search for
// handlers that would find none. benchmarks/identical_logs.py holds it to the stock simulator's output.
'use strict';

const { overlay, remembered } = require('./overlay.js');

const ON = /^on(Ally|Any|Foe|Source)?/;
// Showdown has about 400 event and handler names. Beyond this many they share bits, which only
// costs a search.
const WORDS = 32;
// Beyond these the stock simulator throws.
const DEEPEST_EVENT = 8;
const MOST_UNSENT_LINES = 1000;
const HEARD = Symbol('what its ability, item, status and species listen for');
const LISTENERS = Symbol('its listeners');

let names = 0;
const bitOf = remembered(() => names++ % (32 * WORDS));
const has = (bits, bit) => (bits[bit >> 5] & (1 << (bit & 31))) !== 0;

/** A bit for each handler of this effect, such as `onFoeTryMove`, and for its event, `TryMove`. */
function listenedFor(effect) {
  const bits = new Int32Array(WORDS);
  // The stock simulator takes `onStart` for a missing `onSwitchIn`.
  const handlers = effect.onStart === undefined ? [] : ['onSwitchIn'];
  for (const key in effect) if (ON.test(key) && effect[key] !== undefined) handlers.push(key);
  for (const name of handlers.flatMap(key => [key, key.slice(2), key.replace(ON, '')])) {
    const bit = bitOf(name);
    bits[bit >> 5] |= 1 << (bit & 31);
  }
  return bits;
}

function merge(bits, more) {
  for (let word = 0; word < WORDS; word++) bits[word] |= more[word];
  return bits;
}

/** What each effect of a mod listens for. */
const effectsOf = remembered(dex => ({
  condition: remembered(id => listenedFor(dex.conditions.getByID(id))),
  ability: remembered(id => listenedFor(dex.abilities.getByID(id))),
  item: remembered(id => listenedFor(dex.items.getByID(id))),
  other: remembered(listenedFor, new WeakMap()),
}));

/** Who listens for what, in one battle. */
class Listeners {
  constructor(battle) {
    this.battle = battle;
    this.effects = effectsOf(battle.dex);
    this.format = this.effects.other(battle.format);
    // Of every condition that the battle has had. Most events are in none, and need no closer look.
    this.conditions = new Int32Array(WORDS);
    const held = [battle.field.pseudoWeather];
    for (const side of battle.sides.filter(Boolean)) {
      held.push(side.sideConditions, ...side.slotConditions, ...side.pokemon.map(one => one.volatiles));
    }
    held.flatMap(Object.keys).forEach(id => this.note(id));
  }

  note(condition) {
    merge(this.conditions, this.effects.condition(condition));
  }

  among(conditions, bit) {
    for (const id in conditions) if (has(this.effects.condition(id), bit)) return true;
    return false;
  }

  onPokemon(pokemon, bit) {
    const { ability, item, status, baseSpecies } = pokemon;
    let heard = pokemon[HEARD];
    if (
      !heard || heard.ability !== ability || heard.item !== item || heard.status !== status ||
      heard.baseSpecies !== baseSpecies
    ) {
      const { effects } = this;
      const parts = [
        effects.ability(ability),
        effects.item(item),
        effects.condition(status),
        effects.other(baseSpecies),
      ];
      heard = pokemon[HEARD] = { ability, item, status, baseSpecies, bits: parts.reduce(merge, new Int32Array(WORDS)) };
    }
    return has(heard.bits, bit) || (has(this.conditions, bit) &&
      (this.among(pokemon.volatiles, bit) || this.among(pokemon.side.slotConditions?.[pokemon.position], bit)));
  }

  onSide(side, bit) {
    return has(this.conditions, bit) && this.among(side.sideConditions, bit);
  }

  onField(bit) {
    const { pseudoWeather, weather, terrain } = this.battle.field;
    return (has(this.conditions, bit) && this.among(pseudoWeather, bit)) ||
      (weather !== '' && has(this.effects.condition(weather), bit)) ||
      (terrain !== '' && has(this.effects.condition(terrain), bit));
  }

  inPlay(bit) {
    for (const side of this.battle.sides) {
      if (!side) continue;
      if (this.onSide(side, bit)) return true;
      for (const pokemon of side.active) if (pokemon && this.onPokemon(pokemon, bit)) return true;
    }
    return this.onField(bit) || has(this.format, bit);
  }
}

// The stock simulator looks for no prefixed handler of these.
const UNPREFIXED = ['BeforeTurn', 'Update', 'Weather', 'WeatherChange', 'TerrainChange'];
// As a key, a name is interned, which makes looking it up quick.
const handler = name => ({ name: Object.keys({ [name]: 0 })[0], bit: bitOf(name) });
const handlersOf = remembered(event => ({
  isPrefixed: !UNPREFIXED.includes(event),
  ...Object.fromEntries(['', 'Ally', 'Any', 'Foe', 'Source'].map(
    prefix => [prefix.toLowerCase() || 'own', handler(`on${prefix}${event}`)],
  )),
}));

/** Whether an effect on it has this counter running. Such a one is found even with no handler. */
function isCounting({ statusState, abilityState, itemState, volatiles, side, position }, counter) {
  if (!counter) return false;
  const conditions = Object.values(volatiles).concat(Object.values(side.slotConditions[position] ?? {}));
  return [statusState, abilityState, itemState, ...conditions].some(state => state[counter]);
}

function skipEmptySearches({ Battle, Pokemon }) {
  const stock = Object.fromEntries([
    'initEffectState',
    'runEvent',
    'singleEvent',
    'findEventHandlers',
    'findPokemonEventHandlers',
    'findFieldEventHandlers',
  ].map(name => [name, Battle.prototype[name]]));
  const listenersOf = battle => battle[LISTENERS] ??= new Listeners(battle);
  const isOffField = one => one instanceof Pokemon && one.side.active?.[one.position] !== one;

  /** The stock simulator's own searches, in its order, less those that would find nothing. */
  function findForActive(battle, target, event, source) {
    const listeners = listenersOf(battle);
    const { isPrefixed, own, ally, any, foe, source: fromSource } = handlersOf(event);
    const found = [];
    // Not through our `findPokemonEventHandlers`, which would look the bit up and make an empty list.
    const askPokemon = (pokemon, { name, bit }) => {
      if (listeners.onPokemon(pokemon, bit)) found.push(...stock.findPokemonEventHandlers.call(battle, pokemon, name));
    };
    const askSide = (side, { name, bit }) => {
      if (listeners.onSide(side, bit)) found.push(...battle.findSideEventHandlers(side, name));
    };
    askPokemon(target, own);
    if (isPrefixed) {
      for (const pokemon of target.alliesAndSelf()) askPokemon(pokemon, ally), askPokemon(pokemon, any);
      for (const pokemon of target.foes()) askPokemon(pokemon, foe), askPokemon(pokemon, any);
      if (source) askPokemon(source, fromSource);
    }
    // Partners share their conditions.
    for (const side of battle.sides.slice(0, 2)) {
      if (side === target.side || side === target.side.allySide) askSide(side, own);
      else if (isPrefixed) askSide(side, foe);
      if (isPrefixed) askSide(side, any);
    }
    if (listeners.onField(own.bit)) found.push(...stock.findFieldEventHandlers.call(battle, battle.field, own.name));
    if (has(listeners.format, own.bit)) found.push(...battle.findBattleEventHandlers(own.name));
    return found;
  }

  Object.assign(Battle.prototype, {
    // Every condition begins here.
    initEffectState(state, order) {
      if (state.id) this[LISTENERS]?.note(state.id);
      return stock.initEffectState.call(this, state, order);
    },
    runEvent(event, target, source, effect, relayed, onEffect, fastExit) {
      if (overlay.enabled && !onEffect && !this.events && this.eventDepth < DEEPEST_EVENT && !Array.isArray(target)) {
        const listeners = listenersOf(this);
        const bit = bitOf(event);
        const isHeard = listeners.inPlay(bit) || (isOffField(source) && listeners.onPokemon(source, bit)) ||
          (isOffField(target) && listeners.onPokemon(target, bit));
        // What comes of an event that nobody handles: its value, with a modifier of 1.
        const isModified = typeof relayed === 'number' && relayed === Math.abs(Math.floor(relayed));
        if (!isHeard) return isModified ? this.modify(relayed, 1) : relayed ?? true;
      }
      return stock.runEvent.call(this, event, target, source, effect, relayed, onEffect, fastExit);
    },
    singleEvent(event, effect, state, target, source, sourceEffect, relayed, callback) {
      const isUnheard = overlay.enabled && !callback && !this.debugMode && this.eventDepth < DEEPEST_EVENT &&
        this.log.length - this.sentLogPos <= MOST_UNSENT_LINES && effect[handlersOf(event).own.name] === undefined;
      if (isUnheard) return relayed === undefined ? true : relayed;
      return stock.singleEvent.call(this, event, effect, state, target, source, sourceEffect, relayed, callback);
    },
    findPokemonEventHandlers(pokemon, name, counter) {
      const isUnheard = overlay.enabled && !listenersOf(this).onPokemon(pokemon, bitOf(name)) &&
        !isCounting(pokemon, counter);
      return isUnheard ? [] : stock.findPokemonEventHandlers.call(this, pokemon, name, counter);
    },
    findFieldEventHandlers(field, name, counter, holder) {
      const isUnheard = overlay.enabled && !counter && !listenersOf(this).onField(bitOf(name));
      return isUnheard ? [] : stock.findFieldEventHandlers.call(this, field, name, counter, holder);
    },
    findEventHandlers(target, event, source) {
      return overlay.enabled && !this.events && target instanceof Pokemon && target.isActive
        ? findForActive(this, target, event, source)
        : stock.findEventHandlers.call(this, target, event, source);
    },
  });
}

/** The stock simulator adds these as they are first needed, in any order, and V8 reads an object
 * many times slower where it has met more than four shapes. */
function givePokemonOneShape({ Side }) {
  const { addPokemon } = Side.prototype;
  Side.prototype.addPokemon = function(set) {
    const pokemon = addPokemon.call(this, set);
    if (overlay.enabled && pokemon) {
      // Not `terastallized`, which is deleted: that keeps a shape only if it was added last.
      pokemon.lastMoveTargetLoc = pokemon.pendingStaleness = pokemon.staleness = undefined;
      pokemon[HEARD] ??= undefined;
    }
    return pokemon;
  };
}

module.exports = sim => {
  skipEmptySearches(sim);
  givePokemonOneShape(sim);
};
