// Most of a request is the benched Pokémon, as they were in the last. Such an entry is sent as 0.
'use strict';

function isSame(one, other) {
  if (typeof one !== 'object' || one === null) return one === other;
  if (typeof other !== 'object' || other === null || one.length !== other.length) return false;
  if (Array.isArray(one)) return one.every((value, index) => value === other[index]);
  // Within one battle, entries all have the same keys.
  for (const key in one) if (one[key] !== other[key] && !isSame(one[key], other[key])) return false;
  return true;
}

module.exports = function shortened(request, before = []) {
  const pokemon = request.side.pokemon.map((entry, slot) => (isSame(entry, before[slot]) ? 0 : entry));
  // Not a spread with a key after it, which gives V8 a new shape to learn each time.
  const copy = Object.assign({}, request);
  copy.side = Object.assign({}, request.side);
  copy.side.pokemon = pokemon;
  return copy;
};
