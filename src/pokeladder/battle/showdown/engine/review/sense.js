// How much sense a choice made, by the rollouts' quick estimate. It tells of the player, and so of
// the turns to come.
'use strict';

const { Board } = require('../rollouts/board.js');
const { likelyChoices } = require('../rollouts/policy.js');

// The weights of options, when the best has 1 more. They are generous, since a good player often
// switches or uses a move that the estimate does not understand.
const SUBTLE = 0.2;
const FUTILE = 0.04;
const AT_THE_PARTNER = 0.01;

const isAimed = move => ['normal', 'any'].includes(move?.target);

function senseOf(unit, options, [kind, slot, target]) {
  const { moves, attacks } = unit.profile;
  const best = Math.max(0.01, ...options.map(({ appeal }) => appeal));
  const weight = option => {
    const isFutile = !option.appeal && attacks.some(attack => attack.slot === option.slot - 1);
    return isFutile ? FUTILE : SUBTLE + (option.appeal / best) ** 2;
  };
  const atPartner = unit.camp.active.length > 1 ? moves.filter(isAimed).length : 0;
  const total = options.reduce((sum, option) => sum + weight(option), atPartner * AT_THE_PARTNER);
  const alike = options.filter(({ reserve, ...option }) =>
    kind === 'switch' ? reserve?.position === slot - 1 : option.slot === Number(slot)
  );
  const chosen = alike.find(option => option.target === Number(target)) ?? alike[0];
  if (!chosen || options.length < 2) return 1;
  const isAtPartner = target < 0 && isAimed(moves[slot - 1]) && moves[slot - 1].id !== 'pollenpuff';
  return (isAtPartner ? AT_THE_PARTNER : weight(chosen)) / total * (options.length + atPartner);
}

/** For each Pokémon that `side` chose for: how many times likelier its choice is with care than at random. */
function sense(battle, side, choice) {
  const camp = new Board(battle).camps[side.n];
  const parts = choice.split(', ');
  return likelyChoices(camp).flatMap((likely, place) =>
    likely && parts[place] ? [senseOf(camp.active[place], likely.options, parts[place].split(' '))] : []
  );
}

module.exports = { sense };
