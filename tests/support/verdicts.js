// Replays input logs. At each choice, prints every well-formed choice that the simulator would
// accept, found by trying them all and without reading the request.
'use strict';

const path = require('node:path');
const { BattleStream } = require(path.join(process.argv[2], 'node_modules/pokemon-showdown/dist/sim'));

const SLOTS = [1, 2, 3, 4, 5, 6];
const GIMMICKS = ['', ' terastallize', ' mega', ' megax', ' megay', ' ultra', ' zmove', ' dynamax'];

function accepts(side, choice, whole) {
  // Trying a choice may not change what is tried next.
  const flags = side.active.map(p =>
    p && (({ switchFlag, maybeLocked, maybeDisabled }) => (
      { switchFlag, maybeLocked, maybeDisabled }
    ))(p)
  );
  try {
    return side.choose(choice) && (!whole || side.isChoiceDone());
  } catch {
    return false;
  } finally {
    side.active.forEach((pokemon, index) => pokemon && Object.assign(pokemon, flags[index]));
    side.clearChoice();
  }
}

function orders(left, count) {
  if (!count) return [''];
  return left.flatMap(n => orders(left.filter(m => m !== n), count - 1).map(rest => n + rest));
}

function accepted(side) {
  if (side.requestState === 'teampreview') {
    const picks = orders(SLOTS, side.pickedTeamSize()).map(order => `team ${order}`);
    return picks.filter(choice => accepts(side, choice, true));
  }
  const targets = side.battle.activePerHalf > 1 ? ['', ' 1', ' 2', ' -1', ' -2'] : [''];
  const moves = [1, 2, 3, 4].flatMap(n => targets.flatMap(t => GIMMICKS.map(g => `move ${n}${t}${g}`)));
  const options = ['pass', ...SLOTS.map(n => `switch ${n}`), ...moves];
  let choices = [''];
  side.active.forEach((pokemon, index) => {
    const last = index === side.active.length - 1;
    // Showdown passes by itself for such a slot, and would take the option for the next one.
    const idle = side.requestState === 'switch'
      ? !pokemon.switchFlag
      : pokemon.fainted || pokemon.volatiles.commanding;
    choices = choices.flatMap(start =>
      (idle ? ['pass'] : options)
        .map(option => start + option)
        .filter(choice => accepts(side, choice, last))
        .map(choice => (last ? choice : `${choice}, `))
    );
  });
  return choices;
}

function replay(inputLog) {
  const stream = new BattleStream();
  const verdicts = { p1: [], p2: [], p3: [], p4: [] };
  for (const line of inputLog) {
    const id = line.slice(1, 3);
    if (id in verdicts) {
      const side = stream.battle.getSide(id);
      side.emitChoiceError = () => false;
      verdicts[id].push(accepted(side));
    }
    stream.write(line);
  }
  return verdicts;
}

const games = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
process.stdout.write(JSON.stringify(games.map(replay)));
