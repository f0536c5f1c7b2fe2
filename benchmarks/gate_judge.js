// Judges p1's candidate actions on the real battle, hidden sets and all. For fit_gate.py alone.
// A line of {inputLog, actions} in; a line with each action's mean value out.
'use strict';

const path = require('node:path');
const readline = require('node:readline');

const showdown = path.join(process.argv[2], 'node_modules', 'pokemon-showdown', 'dist', 'sim');
const { Battle, BattleStream, PRNG } = require(showdown);

const ROLLOUTS = 10;
const TURNS = 3;
const WHIM = 0.15;

/** What a side has left, in healthy Pokémon. */
const material = side =>
  side.pokemon.reduce(
    (sum, p) => sum + (p.hp ? 0.35 + 0.65 * p.hp / p.maxhp - (p.status ? 0.1 : 0) : 0),
    0,
  );

function force(battle, user, move, target) {
  if (!target?.hp || !move.basePower || !battle.dex.getImmunity(move.type, target)) return 0;
  const [attack, defence] = move.category === 'Physical' ? ['atk', 'def'] : ['spa', 'spd'];
  return move.basePower * (user.hasType(move.type) ? 1.5 : 1) *
    2 ** battle.dex.getEffectiveness(move.type, target) * (move.accuracy === true ? 100 : move.accuracy) *
    user.getStat(attack, false, true) / target.getStat(defence, false, true) / target.hp;
}

/** Each Pokémon's hardest hit, or now and then any move. */
function greedy(battle, side, dice) {
  if (!side.activeRequest.active) return 'default';
  return side.active.map((user, slot) => {
    if (user.fainted) return 'pass';
    const whim = dice.random() < WHIM;
    const options = side.activeRequest.active[slot].moves.flatMap((entry, index) => {
      const aimed = side.active.length > 1 && ['normal', 'any', 'adjacentFoe'].includes(entry.target);
      return entry.disabled ? [] : side.foe.active.map((target, place) => ({
        choice: `move ${index + 1}${aimed ? ` ${place + 1}` : ''}`,
        value: whim ? dice.random() : force(battle, user, battle.dex.moves.get(entry.id), target),
      }));
    });
    return options.sort((a, b) => b.value - a.value)[0]?.choice ?? 'move 1';
  }).join(', ');
}

function rollOut(saved, action, number) {
  const battle = Battle.fromJSON(saved);
  battle.restart(() => {});
  // Every action meets the same dice and the same whims.
  battle.resetRNG(`${number + 1},2,3,4`);
  const dice = new PRNG(`4,3,2,${number + 1}`);
  const lastTurn = battle.turn + TURNS;
  for (let step = 0; !battle.ended && battle.turn < lastTurn && step < 20; step++) {
    const asked = battle.sides.filter(side => side.activeRequest && !side.activeRequest.wait);
    const choices = asked.map(side => greedy(battle, side, dice));
    asked.forEach((side, i) => {
      const choice = step === 0 && side.id === 'p1' ? action : choices[i];
      if (!battle.choose(side.id, choice)) battle.choose(side.id, 'default');
    });
  }
  return material(battle.p1) - material(battle.p2);
}

readline.createInterface({ input: process.stdin }).on('line', line => {
  const { inputLog, actions } = JSON.parse(line);
  const stream = new BattleStream({ noCatch: true });
  for (const entry of inputLog) stream._write(entry);
  const saved = JSON.stringify(stream.battle.toJSON());
  const mean = action =>
    Array.from({ length: ROLLOUTS }, (_, n) => rollOut(saved, action, n))
      .reduce((a, b) => a + b) / ROLLOUTS;
  process.stdout.write(JSON.stringify(actions.map(mean)) + '\n');
});
