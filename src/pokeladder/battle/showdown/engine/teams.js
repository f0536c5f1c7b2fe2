// Validates a team, and packs the form that is played.
'use strict';

module.exports = ({ Dex, Teams, TeamValidator }) =>
  function validateTeam(format, text) {
    const team = Teams.import(text);
    if (!team?.length) return { species: [], problems: ['It cannot be read as a team.'], packed: '' };
    const dex = Dex.forFormat(format);
    const species = team.map(set => dex.species.get(set.species || set.name).name);
    // Nicknames would reach the opponent's prompt.
    team.forEach((set, index) => Object.assign(set, { name: '', species: species[index] }));

    // Validation also changes the team: it applies level 50, for one.
    const problems = TeamValidator.get(format).validateTeam(team) ?? [];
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
    return { species, problems, packed: problems.length ? '' : Teams.pack(team) };
  };
