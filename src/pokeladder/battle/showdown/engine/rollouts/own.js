// Our own sets, from the request. It gives stats and not the training behind them, which a change
// of forme needs, so that is solved for.
'use strict';

const { outOfBattle } = require('./drafts.js');
const { STATS, spread } = require('./legal.js');
const { toID } = require('./sim.js');

const RANDOM_TEAMS_EVS = 84;
const MOST_SOLVED = 5000;
const solved = new Map();

/** The EVs and IVs that come nearest to this stat. */
function solveStat(battle, baseStats, set, stat, wanted) {
  const isPoints = battle.dex.currentMod.startsWith('champions');
  // The first two generations have only even IVs.
  const [topIv, ivStep] = battle.gen <= 2 ? [30, 2] : [31, 1];
  const evs = Array.from({ length: isPoints ? 33 : 64 }, (_, step) => [isPoints ? step : 4 * step, topIv]);
  if (battle.format.team && !isPoints) evs.unshift([RANDOM_TEAMS_EVS, topIv]);
  const ivs = Array.from({ length: isPoints ? 0 : topIv / ivStep }, (_, step) => [0, step * ivStep]);
  let best = { miss: Infinity };
  for (const [ev, iv] of [...evs, ...ivs]) {
    const value = battle.statModify(baseStats, { ...set, evs: { [stat]: ev }, ivs: { [stat]: iv } }, stat);
    if (Math.abs(value - wanted) < best.miss) best = { miss: Math.abs(value - wanted), ev, iv };
    if (!best.miss) break;
  }
  return best;
}

/** Of the natures that fit, the one that uses up the EVs allowed. Random teams have a neutral one. */
function solve(battle, { baseStats }, level, stats) {
  const byEffect = new Map();
  const solveFor = (nature, stat) => {
    const key = `${stat} ${nature.plus === stat} ${nature.minus === stat}`;
    const set = { level, nature: nature.name };
    if (!byEffect.has(key)) byEffect.set(key, solveStat(battle, baseStats, set, stat, stats[stat]));
    return byEffect.get(key);
  };
  let best = { cost: Infinity };
  for (const nature of battle.gen <= 2 ? [{ name: '' }] : battle.dex.natures.all()) {
    const training = { nature: nature.name, evs: spread(0), ivs: spread(31) };
    let cost = battle.format.team && nature.plus ? 1e4 : 0;
    let unspent = battle.ruleTable.evLimit ?? 0;
    for (const stat of STATS.filter(name => stats[name])) {
      const { miss, ev, iv } = solveFor(nature, stat);
      [training.evs[stat], training.ivs[stat]] = [ev, iv];
      cost += 1e6 * miss + 31 - iv;
      unspent -= ev;
    }
    cost += unspent < 0 ? 1e3 - unspent : unspent;
    if (cost < best.cost) best = { cost, training };
  }
  return best.training;
}

function trainingOf(battle, species, level, stats) {
  const key = JSON.stringify([battle.format.id, species.id, level, stats]);
  if (solved.size > MOST_SOLVED) solved.clear();
  if (!solved.has(key)) solved.set(key, solve(battle, species, level, stats));
  return solved.get(key);
}

function readEntry({ ident, details, condition }) {
  const [species, ...notes] = details.split(', ');
  const [, hp, maxHp, status] = condition.match(/^(\d+)(?:\/(\d+))? ?(.*)$/);
  return {
    name: ident.slice(ident.indexOf(': ') + 2),
    species,
    level: Number(notes.find(note => /^L\d/.test(note))?.slice(1) ?? 100),
    gender: notes.find(note => note === 'M' || note === 'F') ?? '',
    hp: Number(hp),
    maxHp: Number(maxHp ?? 0),
    status: status === 'fnt' ? '' : status,
  };
}

/** As {set, seen, own}, in the request's order. `own` is the request's entry, read. */
function ownMembers(battle, view) {
  const { dex } = battle;
  const side = view.sides[view.request.side.id === 'p1' ? 0 : 1];
  return view.request.side.pokemon.map((entry, slot) => {
    const own = { ...entry, ...readEntry(entry) };
    const [seen, stint] = [side.team.find(({ name }) => name === own.name), side.active[slot]];
    const isTransformed = stint?.volatiles.includes('transform');
    const forme = dex.species.get((!isTransformed && stint?.forme) || own.species);
    const maxHp = stint?.volatiles.includes('dynamax') ? Math.round(own.maxHp / 2) : own.maxHp;
    const set = {
      name: own.name,
      species: outOfBattle(dex, dex.species.get(own.species)).name,
      level: own.level,
      gender: own.gender,
      item: own.item,
      ability: own.baseAbility,
      // These three are listed with their power.
      moves: (isTransformed ? [...(seen?.moves ?? []), 'transform'].slice(0, 4) : own.moves).map(id =>
        toID(id).replace(/^(hiddenpower\D*|return|frustration)\d+$/, '$1')
      ),
      teraType: own.teraType,
      ...trainingOf(battle, forme, own.level, { hp: maxHp, ...own.stats }),
    };
    return { set, seen, own };
  });
}

module.exports = { ownMembers };
