// Quicker ways for the stock simulator to look up and copy its data.
'use strict';

const { overlay, remembered } = require('./overlay.js');

const BY_NAME = Symbol('its entries, by the names asked for');
// Room is kept for these, so that setting one changes no shape.
const SET_WHILE_USED = [
  'sourceEffect',
  'isExternal',
  'totalDamage',
  'moveHitData',
  'spreadHit',
  'selfDropped',
  'smartTarget',
  'pranksterBoosted',
  'lastHit',
  'hitTargets',
];

/** Copies a mod's moves, all to one shape. V8 reads an object of a known shape many times faster,
 * and Showdown never asks whether a move has a key, only for its value. */
function moveCopier(dex) {
  const moves = dex.moves.all();
  const keys = new Set([...moves.flatMap(Object.keys), 'hit', ...SET_WHILE_USED]);
  // Written out as code, since a loop over the keys would be as slow as the stock copy.
  const assignments = [...keys].map(key => JSON.stringify(key)).map(key => `this[${key}] = move[${key}];`);
  const Copy = new Function('move', assignments.join(''));
  Copy.prototype = Object.getPrototypeOf(moves[0]);
  const patterns = new Map(moves.map(move => [move, {
    whole: new Copy({ ...move, hit: 0 }),
    nested: Object.keys(move).filter(key => key !== 'flags' && move[key] && typeof move[key] === 'object'),
  }]));
  return (move, isOnlyRead) => {
    const pattern = patterns.get(move);
    if (!pattern) return null;
    if (isOnlyRead && !move.onDisableMove) return pattern.whole;
    const copy = new Copy(pattern.whole);
    copy.flags = Object.assign({}, copy.flags);
    for (const key of pattern.nested) copy[key] = dex.deepClone(copy[key]);
    return copy;
  };
}

function copyMovesQuickly({ Battle, Dex }) {
  const dexes = Object.getPrototypeOf(Dex);
  const { getActiveMove } = dexes;
  const { endTurn } = Battle.prototype;
  const copierOf = remembered(moveCopier);
  // At the end of a turn it copies every move on the field, only to see whether it is disabled.
  let ending = null;
  Battle.prototype.endTurn = function() {
    ending = this;
    try {
      return endTurn.call(this);
    } finally {
      ending = null;
    }
  };
  dexes.getActiveMove = function(move) {
    if (!overlay.enabled || typeof move?.hit === 'number') return getActiveMove.call(this, move);
    return copierOf(this)(this.moves.get(move), ending?.eventDepth === 0) ?? getActiveMove.call(this, move);
  };
}

/** The dex works out an id from a name at every look-up. */
function rememberNames({ Dex }) {
  for (const table of [Dex.moves, Dex.species, Dex.abilities, Dex.items, Dex.conditions]) {
    const kind = Object.getPrototypeOf(table);
    const { get } = kind;
    kind.get = function(name) {
      if (!overlay.enabled || typeof name !== 'string') return get.call(this, name);
      const known = this[BY_NAME] ??= new Map();
      let found = known.get(name);
      if (!found && (found = get.call(this, name)).exists) known.set(name, found);
      return found;
    };
  }
}

module.exports = sim => {
  copyMovesQuickly(sim);
  rememberNames(sim);
};
