// Replays input logs, and prints what was really so whenever a player was asked to choose.
'use strict';

const path = require('node:path');
const { BattleStream } = require(path.join(process.argv[2], 'node_modules/pokemon-showdown/dist/sim'));

const describe = pokemon => ({
  // Even its own player is shown Greninja-Bond as Greninja.
  species: pokemon.species.name.replace('-Bond', ''),
  illusion: !!pokemon.illusion,
  level: pokemon.level,
  types: pokemon.getTypes(),
  hp: pokemon.hp,
  max_hp: pokemon.maxhp,
  status: pokemon.hp ? pokemon.status || null : null,
  boosts: Object.fromEntries(Object.entries(pokemon.boosts).filter(([, stages]) => stages)),
  item: pokemon.getItem().name,
  ability: pokemon.getAbility().name,
  moves: [...pokemon.moves, ...pokemon.baseMoves, `hiddenpower${pokemon.hpType.toLowerCase()}`],
  stats: pokemon.storedStats,
  volatiles: Object.keys(pokemon.volatiles),
});

const snapshot = battle => ({
  weather: battle.field.weather,
  terrain: battle.field.terrain,
  ...Object.fromEntries(battle.sides.map(side => [side.id, {
    active: side.active.filter(Boolean).map(describe),
    remaining: side.pokemonLeft,
    has_illusion: side.team.some(set => set.ability === 'Illusion'),
    conditions: Object.fromEntries(
      Object.entries(side.sideConditions).map(([id, state]) => [id, state.layers ?? 1]),
    ),
  }])),
});

function replay(inputLog) {
  const stream = new BattleStream();
  const snapshots = { p1: [], p2: [], p3: [], p4: [] };
  for (const line of inputLog) {
    // Through JSON, since the battle goes on changing the objects in it.
    snapshots[line.slice(1, 3)]?.push(JSON.parse(JSON.stringify(snapshot(stream.battle))));
    stream.write(line);
  }
  return snapshots;
}

const games = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
process.stdout.write(JSON.stringify(games.map(replay)));
