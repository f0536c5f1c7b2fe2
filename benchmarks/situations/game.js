// A real battle, begun from its input log, that can then be played on and taken back quickly.
'use strict';

const { Battle } = require('../../src/pokeladder/battle/showdown/engine/rollouts/sim.js');
const { Stage } = require('../../src/pokeladder/battle/showdown/engine/rollouts/stage.js');

const AIMED = ['normal', 'any', 'adjacentFoe', 'adjacentAlly', 'adjacentAllyOrSelf'];

function replayed({ format, seed, teams, history }) {
  const battle = new Battle({ formatid: format, seed, strictChoices: true });
  teams.forEach((team, index) => battle.setPlayer(`p${index + 1}`, { name: `P${index + 1}`, team }));
  for (const round of history) battle.makeChoices(...round);
  // From here on it writes no log and no requests.
  Object.setPrototypeOf(battle, Stage.prototype);
  Object.assign(battle, { keepsLog: false, log: [], lastMoveLine: -1, sentLogPos: 0 });
  for (const side of battle.sides) side.emitChoiceError = () => false;
  return battle;
}

function slotChoices(pokemon) {
  const { battle, side } = pokemon;
  if (pokemon.fainted) return ['pass'];
  const { moves, canTerastallize } = pokemon.getMoveRequestData();
  const plain = moves.flatMap(({ disabled, target: aim }, index) => {
    if (disabled) return [];
    if (side.active.length === 1 || !AIMED.includes(aim)) return [`move ${index + 1}`];
    const targets = [1, 2, -1, -2].filter(target => battle.validTargetLoc(target, pokemon, aim));
    return targets.map(target => `move ${index + 1} ${target}`);
  });
  return canTerastallize ? [...plain, ...plain.map(choice => `${choice} terastallize`)] : plain;
}

/** Every legal choice. No team here has a reserve, so nobody ever switches. */
function choicesOf(side) {
  const [first, second] = side.active.map(slotChoices);
  if (!second) return first;
  return first.flatMap(one => second.map(other => `${one}, ${other}`)).filter(both => !/tera.*tera/.test(both));
}

/** A move aimed at a foe that has fainted goes to the other, and so is the same choice. */
function plainest(side, choice) {
  const fallen = side.foe.active.findIndex(({ fainted }) => fainted) + 1;
  return fallen ? choice.replace(new RegExp(`(move \\d) ${fallen}`, 'g'), `$1 ${3 - fallen}`) : choice;
}

const distinctChoicesOf = side => choicesOf(side).filter(choice => choice === plainest(side, choice));

/** `choices` are by side. */
function playTurn(battle, choices) {
  battle.sides.forEach((side, index) => {
    if (!side.choose(choices[index])) throw new Error(`${side.id} cannot choose ${choices[index]}`);
  });
  battle.commitChoices();
}

module.exports = { choicesOf, distinctChoicesOf, plainest, playTurn, replayed };
