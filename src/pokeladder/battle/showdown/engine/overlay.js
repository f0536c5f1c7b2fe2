// What the parts that are laid over the stock simulator share.
'use strict';

function remembered(compute, known = new Map()) {
  return key => {
    let value = known.get(key);
    if (value === undefined) known.set(key, value = compute(key));
    return value;
  };
}

// It is on only in the formats that were checked, since a mod may do things in another way.
module.exports = { remembered, overlay: { enabled: false } };
