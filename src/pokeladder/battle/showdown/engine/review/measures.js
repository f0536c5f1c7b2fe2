// Measures of a real position, with nothing hidden. Each lead is p1's. Python weighs them.
'use strict';

const { Board } = require('../rollouts/board.js');
const { Dice } = require('../rollouts/dice.js');
const { fightATurn, replaceFainted, strength, worth } = require('../rollouts/worth.js');

const FIGHTS = 12;
const LONGEST_FIGHT = 40;
// A Pokémon's blows in a fight are this much weaker or stronger, at most. It stands for all that
// the fight leaves out, so it is far more than a damage roll.
const SPREAD = 0.45;

const total = (items, value) => items.reduce((sum, item) => sum + value(item), 0);

/** What each side has left after a rough fight to the end. */
function fightOut(battle, dice, maySwitch) {
  const board = new Board(battle);
  for (const camp of board.camps) {
    // By its place on the team, so that it has the same luck in every position of the game.
    const rolls = camp.side.team.map(() => 1 + SPREAD * (2 * dice.fraction() - 1));
    for (const unit of camp.units) {
      unit.roll = rolls[camp.side.team.indexOf(unit.pokemon.set)] ?? 1;
      unit.speed *= 1 + (unit.roll - 1) / 1000;
    }
  }
  for (let turn = 0; turn < LONGEST_FIGHT; turn++) {
    board.camps.forEach(replaceFainted);
    if (!board.camps.every(camp => camp.active.some(Boolean))) break;
    fightATurn(board, maySwitch && turn % 2 === 0);
  }
  return board.camps.map(strength);
}

function measure(battle) {
  const { camps } = new Board(battle);
  const [first, second] = camps;
  const lead = value => value(first) - value(second);
  const dice = new Dice(1);
  const fights = Array.from({ length: FIGHTS }, (_, number) => fightOut(battle, dice, number % 3 === 0));
  const duels = total(first.units, one => total(second.units, other => one.duel(other) - other.duel(one)));
  return {
    left: strength(first) + strength(second),
    material: lead(strength),
    standing: lead(camp => camp.units.length),
    worth: worth(battle, battle.p1, dice),
    fight_lead: total(fights, ([ours, theirs]) => ours - theirs) / FIGHTS,
    fight_wins: total(fights, ([ours, theirs]) => Math.sign(ours - theirs)) / FIGHTS,
    duels: duels / (2 * first.units.length * second.units.length || 1),
    tera: lead(camp => camp.units.some(({ pokemon }) => pokemon.canTerastallize)),
  };
}

module.exports = { measure };
