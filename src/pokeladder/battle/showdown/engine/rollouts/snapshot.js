// Puts a battle back as it was, in place. Showdown's own serialiser takes far longer than a turn.
'use strict';

// The simulator's data, and what no turn changes.
const FIXED = new Set(['dex', 'format', 'ruleTable', 'set', 'team', 'prng', 'baseStoredStats', 'ppUps']);

const isMutable = value =>
  typeof value === 'object' && value !== null && !Object.isFrozen(value) && !(value.effectType && 'exists' in value);

function restoreArray(array, values) {
  if (array.length !== values.length) array.length = values.length;
  for (let index = 0; index < values.length; index++) array[index] = values[index];
}

function restoreSet(set, values) {
  set.clear();
  for (const value of values) set.add(value);
}

/** The order of its keys counts: it is the order in which effects are found. */
function restoreTable(table, values, keys) {
  let index = 0;
  let isSame = true;
  for (const key in table) {
    if (key !== keys[index]) isSame = false;
    else if (table[key] !== values[index]) table[key] = values[index];
    index++;
  }
  if (isSame && index === keys.length) return;
  for (const key in table) delete table[key];
  keys.forEach((key, at) => {
    table[key] = values[at];
  });
}

/** Deleting a key would make it slow to read ever after, so one that was added is only emptied. */
function restoreInstance(instance, values, keys) {
  let index = 0;
  let isSame = true;
  for (const key in instance) {
    if (index >= keys.length && isSame) instance[key] = undefined;
    else if (key !== keys[index]) isSame = false;
    else if (instance[key] !== values[index]) instance[key] = values[index];
    index++;
  }
  if (isSame && index >= keys.length) return;
  for (const key in instance) instance[key] = undefined;
  keys.forEach((key, at) => {
    instance[key] = values[at];
  });
}

/** Of all that `root` holds, short of `elsewhere`. Gives the function that restores it. */
function save(root, elsewhere) {
  const found = new Set([root]);
  const saved = [];
  for (const object of found) {
    const isList = Array.isArray(object) || object instanceof Set;
    const keys = isList ? null : Object.keys(object);
    const values = isList ? [...object] : Object.values(object);
    const restore = Array.isArray(object)
      ? restoreArray
      : isList
      ? restoreSet
      : Object.getPrototypeOf(object) === Object.prototype
      ? restoreTable
      : restoreInstance;
    saved.push({ restore, object, values, keys });
    values.forEach((value, index) => {
      if (isMutable(value) && !FIXED.has(keys?.[index]) && !elsewhere.has(value)) found.add(value);
    });
  }
  return () => {
    for (const { restore, object, values, keys } of saved) restore(object, values, keys);
  };
}

/** One that stays on the bench is seldom changed, and then in one of these ways. */
function saveReserve(pokemon, elsewhere) {
  const restore = save(pokemon, elsewhere);
  const { previouslySwitchedIn, hp, status, lastDamage, canMegaEvo, canUltraBurst, canTerastallize } = pokemon;
  return () => {
    const isSame = pokemon.previouslySwitchedIn === previouslySwitchedIn &&
      pokemon.hp === hp &&
      pokemon.status === status &&
      pokemon.lastDamage === lastDamage;
    if (isSame) Object.assign(pokemon, { canMegaEvo, canUltraBurst, canTerastallize });
    else restore();
  };
}

/** Gives the function that restores it. */
function snapshot(battle) {
  const everyone = battle.getAllPokemon();
  const owners = new Set([battle, battle.field, ...battle.sides, ...everyone]);
  const isReserve = one =>
    everyone.includes(one) && battle.requestState !== 'teampreview' && !one.side.active.includes(one);
  const restorers = [...owners].map(owner => (isReserve(owner) ? saveReserve : save)(owner, owners));
  return () => {
    for (const restore of restorers) restore();
  };
}

module.exports = { snapshot };
