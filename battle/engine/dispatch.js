// Faster event dispatch, laid over the stock simulator. It decides nothing: it skips a search for
// handlers that would find none, and copies moves by a quicker way. benchmarks/identical_logs.py
// holds it to the stock simulator's output.
'use strict';

const ON = /^on(Ally|Any|Foe|Source)?/;
// Showdown has about 400 event and handler names. Beyond this many they share bits, which only
// costs a search.
const WORDS = 32;
const HEARD = Symbol('what its ability, item, status and species listen for');
const LISTENERS = Symbol('the listeners of its mod');

let enabled = false;

function remembered(compute, known = new Map()) {
  return key => {
    let value = known.get(key);
    if (value === undefined) known.set(key, value = compute(key));
    return value;
  };
}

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

/** Who listens for what, in one mod. */
class Listeners {
  constructor(dex) {
    this.ofEffect = remembered(listenedFor, new WeakMap());
    this.ofCondition = remembered(id => listenedFor(dex.conditions.getByID(id)));
    this.ofAbility = remembered(id => listenedFor(dex.abilities.getByID(id)));
    this.ofItem = remembered(id => listenedFor(dex.items.getByID(id)));
  }

  among(conditions, bit) {
    for (const id in conditions) if (has(this.ofCondition(id), bit)) return true;
    return false;
  }

  onPokemon(pokemon, bit) {
    const { ability, item, status, baseSpecies } = pokemon;
    let heard = pokemon[HEARD];
    if (!heard || heard.ability !== ability || heard.item !== item || heard.status !== status ||
        heard.baseSpecies !== baseSpecies) {
      const bits = new Int32Array(WORDS);
      const parts = [
        this.ofAbility(ability), this.ofItem(item), this.ofCondition(status), this.ofEffect(baseSpecies),
      ];
      for (const part of parts) for (let word = 0; word < WORDS; word++) bits[word] |= part[word];
      heard = pokemon[HEARD] = { ability, item, status, baseSpecies, bits };
    }
    return has(heard.bits, bit) || this.among(pokemon.volatiles, bit) ||
      this.among(pokemon.side.slotConditions?.[pokemon.position], bit);
  }

  onField(field, bit) {
    return this.among(field.pseudoWeather, bit) ||
      (field.weather !== '' && has(this.ofCondition(field.weather), bit)) ||
      (field.terrain !== '' && has(this.ofCondition(field.terrain), bit));
  }

  inPlay(battle, bit) {
    for (const side of battle.sides) {
      if (!side) continue;
      if (this.among(side.sideConditions, bit)) return true;
      for (const pokemon of side.active) if (pokemon && this.onPokemon(pokemon, bit)) return true;
    }
    return this.onField(battle.field, bit) || has(this.ofEffect(battle.format), bit);
  }
}

function skipEmptySearches({ Battle, Pokemon }) {
  const { findEventHandlers, findPokemonEventHandlers, findFieldEventHandlers } = Battle.prototype;
  const ofMod = remembered(dex => new Listeners(dex));
  const listenersOf = battle => battle[LISTENERS] ??= ofMod(battle.dex);

  Object.assign(Battle.prototype, {
    findEventHandlers(target, event, source) {
      if (enabled && !this.events && !Array.isArray(target)) {
        const listeners = listenersOf(this);
        const bit = bitOf(event);
        const heard = listeners.inPlay(this, bit) || (source && listeners.onPokemon(source, bit)) ||
          (target instanceof Pokemon && listeners.onPokemon(target, bit));
        if (!heard) return [];
      }
      return findEventHandlers.call(this, target, event, source);
    },
    // With a key, these two also look for effects that have a duration.
    findPokemonEventHandlers(pokemon, name, key) {
      if (enabled && !key && !listenersOf(this).onPokemon(pokemon, bitOf(name))) return [];
      return findPokemonEventHandlers.call(this, pokemon, name, key);
    },
    findFieldEventHandlers(field, name, key, holder) {
      if (enabled && !key && !listenersOf(this).onField(field, bitOf(name))) return [];
      return findFieldEventHandlers.call(this, field, name, key, holder);
    },
  });
}

/** Makes deep copies of a value that never changes. Written out as code, since V8 builds an object
 * many times faster from fixed assignments than from a loop over its keys. */
function copierOf(value) {
  if (value === null || typeof value !== 'object') return () => value;
  const keys = Object.keys(value);
  const parts = keys.map(key => copierOf(value[key]));
  if (Array.isArray(value)) return () => parts.map(part => part());
  const values = Object.values(value);
  const assignments = keys.map((key, index) => {
    const isNested = values[index] !== null && typeof values[index] === 'object';
    return `this[${JSON.stringify(key)}] = ${isNested ? `parts[${index}]()` : `values[${index}]`};`;
  });
  const Copy = new Function('values', 'parts', `return function () { ${assignments.join('')} }`)(values, parts);
  Copy.prototype = Object.getPrototypeOf(value);
  return () => new Copy();
}

function copyMovesQuickly({ Dex }) {
  const dexes = Object.getPrototypeOf(Dex);
  const stock = dexes.getActiveMove;
  const copiers = new WeakMap();
  dexes.getActiveMove = function (move) {
    const found = !enabled || typeof move?.hit === 'number' ? null : this.moves.get(move);
    if (!found || !Object.isFrozen(found)) return stock.call(this, move);
    if (!copiers.has(found)) copiers.set(found, copierOf(stock.call(this, found)));
    return copiers.get(found)();
  };
}

/** Returns a switch, since a mod may find its handlers in another way. */
module.exports = sim => {
  skipEmptySearches(sim);
  copyMovesQuickly(sim);
  return on => { enabled = on; };
};
