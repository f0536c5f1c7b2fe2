// Plays a finished game again from its input log, to measure its positions and to roll its dice anew.
'use strict';

const { Dice, mix } = require('../rollouts/dice.js');
const { snapshot } = require('../rollouts/snapshot.js');
const { measure } = require('./measures.js');
const { sense } = require('./sense.js');

module.exports = ({ Battle }) => {
  /** Yields as each turn begins, with the choices still to be made, as [side, choice]. */
  function* turnsOf([start, ...lines]) {
    const battle = new Battle(JSON.parse(start.slice('>start '.length)));
    for (const line of lines.splice(0, 2)) battle.setPlayer(line.slice(8, 10), JSON.parse(line.slice(11)));
    const choices = lines.filter(line => /^>p[12] /.test(line)).map(line => [line.slice(1, 3), line.slice(4)]);
    for (let turn = 0;;) {
      if (battle.turn > turn && !battle.ended) {
        turn = battle.turn;
        // Even a look at a position can draw on its dice, to break a tie between two effects.
        const { prng } = battle;
        battle.prng = prng.clone();
        yield { battle, choices };
        battle.prng = prng;
      }
      if (!choices.length) return;
      battle.choose(...choices.shift());
    }
  }

  /** Up to where the fainted would be replaced. One that leaves mid-turn goes as it really did, if it can. */
  function playTurn(battle, choices) {
    const [turn, from] = [battle.turn, battle.log.length];
    const left = [...choices];
    const isOver = () =>
      battle.ended || battle.turn > turn || (battle.requestState === 'switch' && !battle.queue.peek());
    do {
      for (const side of battle.sides.filter(each => !each.isChoiceDone())) {
        const at = left.findIndex(([id]) => id === side.id);
        if (at < 0 || !side.choose(left[at][1])) {
          side.clearChoice();
          side.autoChoose();
        } else left.splice(at, 1);
      }
      battle.commitChoices();
    } while (!isOver());
    const result = !battle.ended ? null : !battle.winner ? 0.5 : Number(battle.winner === battle.p1.name);
    return { result, measures: battle.ended ? null : measure(battle), log: battle.log.slice(from) };
  }

  return {
    survey: lines =>
      Array.from(turnsOf(lines), ({ battle, choices }) => ({
        measures: measure(battle),
        senses: battle.sides.map(side => sense(battle, side, choices.find(([id]) => id === side.id)?.[1] ?? '')),
      })),

    /** That turn with the same choices: first on the real dice, and then on `count` others. */
    reroll(lines, turn, count) {
      for (const { battle, choices } of turnsOf(lines)) {
        if (battle.turn < turn) continue;
        const restore = snapshot(battle);
        return Array.from({ length: 1 + count }, (_, number) => {
          if (number) {
            restore();
            battle.prng.rng = new Dice(mix(turn, number));
          }
          return playTurn(battle, choices);
        });
      }
    },
  };
};
