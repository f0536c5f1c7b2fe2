// Game data as a format's own dex gives it, so that Python holds no copy of its own.
'use strict';

const MULTIPLIER_BY_CODE = [1, 2, 0.5, 0];

// From the name: each type of Hidden Power has its own name, but they share an id.
const idOf = entry => entry.name.toLowerCase().replace(/[^a-z0-9]/g, '');
const byId = (entries, describe) => Object.fromEntries(entries.map(e => [idOf(e), describe(e)]));
// A few descriptions give a status by its id.
const STATUS_WORDS = { psn: 'poison', slp: 'sleep', par: 'paralysis', frz: 'freeze' };
const inWords = text => text.replace(/\b(psn|slp|par|frz)\b/g, id => STATUS_WORDS[id]);
const describeEffect = effect => ({ name: effect.name, description: inWords(effect.shortDesc ?? '') });
// Before 0.11.11, a stone named one forme, and its species apart.
const megaFormes = item => (item.megaEvolves ? { [item.megaEvolves]: item.megaStone } : item.megaStone ?? {});

function describeMove(move) {
  const hits = move.multihit ?? 1;
  return {
    ...describeEffect(move),
    id: idOf(move),
    type: move.name === 'Hidden Power' ? '???' : move.type,
    type_varies: !!move.onModifyType,
    category: move.category,
    power: move.basePower,
    max_power: move.maxMove?.basePower ?? 0,
    z_power: move.zMove?.basePower ?? 0,
    power_varies: !!move.basePowerCallback,
    fixed_damage: move.damage || null,
    hits: Array.isArray(hits) ? hits : [hits, hits],
    accuracy: move.accuracy === true ? null : move.accuracy,
    priority: move.priority,
    target: move.target,
    attack_stat: move.overrideOffensiveStat ?? (move.category === 'Special' ? 'spa' : 'atk'),
    defence_stat: move.overrideDefensiveStat ?? (move.category === 'Special' ? 'spd' : 'def'),
    uses_targets_attack: move.overrideOffensivePokemon === 'target',
    boosts: move.boosts ?? {},
    self_boosts: move.self?.boosts ?? move.selfBoost?.boosts ?? {},
    status: move.status || null,
    side_condition: move.sideCondition ?? null,
    heal: move.heal ? move.heal[0] / move.heal[1] : 0,
    drain: move.drain ? move.drain[0] / move.drain[1] : 0,
    recoil: move.recoil ? move.recoil[0] / move.recoil[1] : 0,
    protects: !!move.stallingMove && move.id !== 'endure',
    self_destructs: !!move.selfdestruct,
    is_z_or_max: !!(move.isZ || move.isMax),
    flags: Object.keys(move.flags),
  };
}

module.exports = ({ Dex }) => ({
  describeDex(format) {
    const dex = Dex.forFormat(format);
    const types = dex.types.all();
    const against = type =>
      Object.fromEntries(
        Object.entries(type.damageTaken).map(([source, code]) => [source, MULTIPLIER_BY_CODE[code]]),
      );
    const withCosmeticFormes = s => [s, ...(s.cosmeticFormes ?? []).map(f => dex.species.get(f))];
    return {
      generation: dex.gen,
      moves: byId(dex.moves.all(), describeMove),
      species: byId(dex.species.all().flatMap(withCosmeticFormes), s => ({
        name: s.name,
        base_species: s.baseSpecies,
        types: s.types,
        base_stats: s.baseStats,
        abilities: Object.values(s.abilities).filter(Boolean),
      })),
      items: byId(dex.items.all(), i => ({ ...describeEffect(i), mega_formes: megaFormes(i) })),
      abilities: byId(dex.abilities.all(), describeEffect),
      damage_taken: Object.fromEntries(types.map(t => [t.name, against(t)])),
    };
  },

  /** The turns that an effect on the field can last: as a rule, and then with an item that lengthens it. */
  describeDurations(format, name) {
    const dex = Dex.forFormat(format);
    const { duration, durationCallback } = dex.conditions.get(name);
    const turns = holds => {
      const user = { hasAbility: () => false, hasItem: item => holds && dex.items.get(item).gen <= dex.gen };
      return durationCallback ? durationCallback(user, user) : duration;
    };
    return [...new Set([turns(false), turns(true)])].filter(Boolean);
  },

  describeFormat(id) {
    const format = Dex.formats.get(id);
    if (!format.exists || format.effectType !== 'Format') return null;
    const rules = Dex.formats.getRuleTable(format);
    return {
      id: format.id,
      name: format.name,
      game_type: format.gameType,
      generated: !!format.team,
      has_preview: rules.has('teampreview'),
      offers_open_sheets: rules.has('openteamsheets'),
      forces_open_sheets: rules.has('forceopenteamsheets'),
      shows_exact_hp: !!format.debug || rules.has('exacthpmod'),
      restricts_picks: !!rules.onChooseTeam,
      largest_team: rules.maxTeamSize,
      best_of: Number(rules.valueRules.get('bestof')) || null,
    };
  },
});
