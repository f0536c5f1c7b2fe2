// Replays input logs, and prints what was really so whenever a player was asked to choose.
'use strict';

const path = require('node:path');
const { Battle, BattleStream } = require(path.join(process.argv[2], 'node_modules/pokemon-showdown/dist/sim'));

// Notes each item, ability and move that a line names together with the Pokémon that has it.
for (const name of ['add', 'addMove']) {
  const write = Battle.prototype[name];
  Battle.prototype[name] = function(...parts) {
    // A line with a function in it comes back here, once for each of its two forms.
    if (!parts.some(part => typeof part === 'function')) noteShown(this, parts.map(String));
    return write.apply(this, parts);
  };
}

function noteShown(battle, parts) {
  const line = parts.join('|');
  // In generation 3 only its owner is told of Pressure.
  if (!battle.started || /^debug|^-ability.*\[silent\]/.test(line)) return;
  const words = line.split('|').map(part => part.replace(/^(\[\w+\] ?)?((move|item|ability): ?)?/, ''));
  const named = battle.sides.flatMap(side => side.active).filter(pokemon => pokemon && words.includes(String(pokemon)));
  const note = (kind, candidates, namesOf) => {
    const found = candidates.flatMap(p =>
      namesOf(p).filter(name => name && words.includes(name)).map(name => [p, name])
    );
    for (const [pokemon, name] of found) {
      // If both have it, the line may not say whose it was.
      const isShared = found.some(([other, its]) => other !== pokemon && its === name);
      if (!isShared || parts[0] === '-ability') (pokemon.m[kind] ??= new Set()).add(name);
    }
  };
  // These name an item beside one who may happen to hold its like.
  if (!/^-enditem|^-item\|\|/.test(line)) note('items', named, p => [p.getItem().name]);
  note('abilities', named, p => [p.getAbility().name, battle.dex.abilities.get(p.baseAbility).name]);
  const users = named.filter(pokemon => String(pokemon) === words[1] && !pokemon.transformed);
  if (/^(move|cant)\|(?!.*\[(from|of)\])|^-start\|[^|]*\|Disable/.test(line)) {
    note(
      'moves',
      users,
      p =>
        p.moves.map(id => battle.dex.moves.get(id).name).filter(name =>
          words[1 + (parts[0] === 'move' ? 1 : 2)] === name
        ),
    );
  }
}

// With the effects that the simulator keeps elsewhere, though the log starts and ends them alike.
const volatiles = pokemon => [
  ...Object.keys(pokemon.volatiles),
  ...pokemon.transformed ? ['transform'] : [],
  ...pokemon.isActive && pokemon.ability === 'slowstart' && pokemon.abilityState.counter ? ['slowstart'] : [],
  ...pokemon.isActive && pokemon.abilityState.fallen ? [`fallen${pokemon.abilityState.fallen}`] : [],
];

// Less those that end with the turn, and the second name of a move that is being prepared.
const lasting = pokemon => volatiles(pokemon).filter(id => {
  const { conditions, moves } = pokemon.battle.dex;
  if (id === 'twoturnmove') return pokemon.volatiles[id].move in pokemon.volatiles || pokemon.battle.gen === 1;
  return conditions.getByID(id).duration !== 1 && !moves.getByID(id).flags.charge;
});

const describe = pokemon => ({
  // Even its own player is shown Greninja-Bond as Greninja, and Rockruff-Dusk as Rockruff.
  species: pokemon.species.name.replace(/^(Greninja)-Bond|^(Rockruff)-Dusk/, '$1$2'),
  base_species: pokemon.baseSpecies.baseSpecies,
  active: pokemon.side.active.includes(pokemon),
  has_appeared: pokemon.previouslySwitchedIn > 0 || pokemon.isActive,
  level: pokemon.level,
  types: pokemon.getTypes(),
  base_stats: { ...pokemon.species.baseStats, hp: pokemon.baseSpecies.baseStats.hp },
  hp: pokemon.hp,
  max_hp: pokemon.maxhp,
  status: pokemon.hp ? pokemon.status || null : null,
  boosts: Object.fromEntries(Object.entries(pokemon.boosts).filter(([, stages]) => stages)),
  item: pokemon.getItem().name,
  ability: pokemon.getAbility().name,
  nature: pokemon.set.nature,
  tera_type: pokemon.teraType,
  terastallized: !!pokemon.terastallized,
  pp: Object.fromEntries(pokemon.moveSlots.map(slot => [slot.id, [slot.pp, slot.maxpp]])),
  hidden_power: pokemon.hpType,
  last_moves: pokemon.lastMove && pokemon.lastMoveUsed ? [pokemon.lastMove.id, pokemon.lastMoveUsed.id] : [],
  stats: pokemon.storedStats,
  volatiles: volatiles(pokemon),
  lasting: lasting(pokemon),
  shown: [...pokemon.m.items ?? [], ...pokemon.m.abilities ?? []],
  shown_moves: [...pokemon.m.moves ?? []].map(pokemon.battle.toID),
});

const snapshot = battle => ({
  turn: battle.turn,
  weather: battle.field.weather,
  terrain: battle.field.terrain,
  // The format's rules are kept among these.
  field: Object.keys(battle.field.pseudoWeather).filter(id => battle.dex.moves.get(id).exists),
  ...Object.fromEntries(battle.sides.map(side => [side.id, {
    team: side.pokemon.map(describe),
    active: side.active.filter(Boolean).map(pokemon => side.pokemon.indexOf(pokemon)),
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
  let now, linesThen;
  for (const line of inputLog) {
    const asked = snapshots[line.slice(1, 3)];
    if (asked && linesThen !== stream.battle.log.length) {
      // As text, since the battle goes on changing the objects in it.
      [now, linesThen] = [JSON.stringify(snapshot(stream.battle)), stream.battle.log.length];
    }
    asked?.push(now);
    stream.write(line);
  }
  return `{${Object.entries(snapshots).map(([side, each]) => `"${side}":[${each}]`)}}`;
}

const games = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
process.stdout.write(`[${games.map(replay)}]`);
