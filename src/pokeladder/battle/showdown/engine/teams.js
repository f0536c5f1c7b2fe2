// Validates a team, and packs the form that is played.
'use strict';

// What the validator takes away or replaces without a word, where the format has no place for it.
const STATED = {
  item: 'item',
  ability: 'ability',
  nature: 'nature',
  gender: 'gender',
  teraType: 'Tera type',
  shiny: 'shininess',
};
const NOTHING = ['', 'none', 'noability', 'n', 'serious'];
const bare = value => String(value || '').toLowerCase().replace(/[^a-z0-9]/g, '');

// Where the simulator's reader of exports falls short of the client's.
function readAsTheClientDoes(team, text) {
  const exports = text.trim().split(/\n\s*\n/);
  if (/^\[|\|/.test(text) || exports.length !== team.length) return;
  team.forEach((set, index) => {
    // The validator then gives the format's default, which is full where EVs have no limit.
    if (!/^EVs: /m.test(exports[index])) delete set.evs;
    const dynamaxLevel = /^Dynamax Level: (\d+)/m.exec(exports[index]);
    if (dynamaxLevel) set.dynamaxLevel = Number(dynamaxLevel[1]);
  });
}

function changes(stated, played, dex) {
  const tables = { item: dex.items, ability: dex.abilities };
  return Object.entries(STATED).flatMap(([field, words]) => {
    const [before, after] = [stated, played].map(set => bare(tables[field]?.get(set[field] || '').name || set[field]));
    if (NOTHING.includes(before) || before === after) return [];
    const value = stated[field] === true ? '' : ` (${stated[field]})`;
    const fate = NOTHING.includes(after) ? 'is dropped' : `becomes ${played[field]}`;
    return [`${stated.species}'s ${words}${value} ${fate} in this format.`];
  });
}

// 0.11.10's validator fills an open gender with ['M', 'F'][Math.floor(Math.random() * 2)], which
// would change a pool's fingerprint from run to run. NaN picks neither, so the game's seed decides.
function withoutChance(validate) {
  const { random } = Math;
  Math.random = () => NaN;
  try {
    return validate();
  } finally {
    Math.random = random;
  }
}

module.exports = ({ Dex, Teams, TeamValidator }) =>
  function validateTeam(format, text) {
    const team = Teams.import(text);
    if (!team?.length) return { species: [], problems: ['It cannot be read as a team.'], notes: [], packed: '' };
    readAsTheClientDoes(team, text);
    const dex = Dex.forFormat(format);
    const species = team.map(set => dex.species.get(set.species || set.name).name);
    // Nicknames would reach the opponent's prompt.
    team.forEach((set, index) => Object.assign(set, { name: '', species: species[index] }));

    // Validation also changes the team: it applies level 50, for one.
    const stated = team.map(set => ({ ...set }));
    const problems = withoutChance(() => TeamValidator.get(format).validateTeam(team)) ?? [];
    if (team.length > 6 && !problems.length) problems.push('A team has at most 6 Pokémon.');

    // The log tells Pokémon apart by name alone.
    const copies = {};
    for (const set of team) {
      // Spelled one way, so that the same team always gives the same fingerprint.
      set.moves = set.moves.map(move => dex.moves.get(move).name);
      const name = dex.species.get(set.species).baseSpecies;
      copies[name] = (copies[name] ?? 0) + 1;
      set.name = copies[name] > 1 ? `${name} ${copies[name]}` : name;
    }
    if (problems.length) return { species, problems, notes: [], packed: '' };
    const notes = team.flatMap((set, index) => changes(stated[index], set, dex));
    return { species, problems, notes, packed: Teams.pack(team) };
  };
