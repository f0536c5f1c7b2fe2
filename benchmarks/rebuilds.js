// Replays games, and plays each step again from a player's rebuilt position: with the foe's true
// sets, both real choices and the real dice. Prints, for each view, null or the lines that differ.
'use strict';

const path = require('node:path');
const { BattleStream } = require(path.join(process.argv[2], 'node_modules/pokemon-showdown/dist/sim'));
const { Dice } = require('../src/pokeladder/battle/showdown/engine/rollouts/dice.js');
const { guessFoe } = require('../src/pokeladder/battle/showdown/engine/rollouts/guess.js');
const { rebuild } = require('../src/pokeladder/battle/showdown/engine/rollouts/rebuild.js');
const { Teams } = require('../src/pokeladder/battle/showdown/engine/rollouts/sim.js');

// A player is told the foe's HP to the nearest percent.
const HP_TOLERANCE = 0.02;
const HP = /(\d+)\/(\d+)/;
const IGNORED = /^\|(t:|split|-hint|debug|win|$)/;

/** With exact HP: of each pair of lines after `|split|`, the first. */
const told = lines =>
  lines
    .filter((line, index) => !IGNORED.test(line) && !lines[index - 2]?.startsWith('|split|'))
    .map(line => line.replace(', shiny', ''));

function isSame(one = '', other = '') {
  const share = line =>
    line
      .match(HP)
      ?.slice(1)
      .reduce((hp, most) => hp / most) ?? 0;
  return one.replace(HP, '') === other.replace(HP, '') && Math.abs(share(one) - share(other)) <= HP_TOLERANCE;
}

/** A slot in the real team may be another in the rebuilt one, whose bench is in no known order. */
function translated(choice, real, rebuilt) {
  const slotOf = slot => 1 + rebuilt.pokemon.findIndex(({ name }) => name === real.pokemon[slot - 1].name);
  return choice.replace(/switch (\d)/g, (_, slot) => `switch ${slotOf(slot)}`);
}

function playRebuilt(view, real, choices) {
  const foe = real.getSide(view.request.side.id).foe;
  const paste = Teams.pack(foe.pokemon.map(({ set, gender }) => ({ ...set, gender })));
  const { battle, redraws, unmoved } = rebuild(view, guessFoe(view, new Dice(0), paste).brought, new Dice(0));
  for (const redraw of redraws) redraw();
  for (const pokemon of unmoved) {
    const chosen = real.queue.list.find(
      action => action.choice === 'move' && action.pokemon.fullname === pokemon.fullname,
    );
    if (chosen)
      battle.queue.addChoice({ choice: 'move', pokemon, moveid: chosen.move.id, targetLoc: chosen.targetLoc });
  }
  battle.queue.sort();
  Object.assign(battle, { prng: real.prng.clone(), keepsLog: true });
  for (const [side, choice] of choices) {
    const text = translated(choice, real.getSide(side), battle.getSide(side));
    if (!battle.choose(side, text)) return [`${side} could not choose ${text}`];
  }
  return told(battle.log);
}

function replay({ inputs, views }) {
  const stream = new BattleStream();
  const findings = [];
  const counts = { p1: 0, p2: 0 };
  for (let index = 0; index < inputs.length;) {
    const real = stream.battle;
    if (!/^>p[12] /.test(inputs[index])) {
      stream.write(inputs[index++]);
      continue;
    }
    const lines = inputs.slice(index, index += real.sides.filter(side => side.requestState).length);
    const choices = lines.map(line => [line.slice(1, 3), line.slice(4)]);
    const asked = choices.map(([side]) => views[side][counts[side]++]).filter(Boolean);
    const played = asked.map(view => {
      try {
        return playRebuilt(view, real, choices);
      } catch (error) {
        return [error.stack];
      }
    });
    const from = real.log.length;
    for (const line of lines) stream.write(line);
    const truth = told(real.log.slice(from));
    played.forEach((rebuilt, number) => {
      const at = [...truth, ''].findIndex((line, place) => !isSame(line, rebuilt[place]));
      const difference = at < 0
        ? null
        : { after: truth[at - 1] ?? '', real: truth[at] ?? '', rebuilt: rebuilt[at] ?? '' };
      findings.push({ side: asked[number].request.side.id, turn: asked[number].turn, difference });
    });
  }
  return findings;
}

process.stdout.write(JSON.stringify(JSON.parse(require('node:fs').readFileSync(0, 'utf8')).map(replay)));
