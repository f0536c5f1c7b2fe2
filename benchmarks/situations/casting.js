// Draws a legal set for one of a template's roles.
'use strict';

const { Dex, toID } = require('../../src/pokeladder/battle/showdown/engine/rollouts/sim.js');

const dex = Dex.forGen(9);
const ids = text => text.split(' ');

// Abilities and moves that leave a template's point alone.
const QUIET_ABILITIES = ids(
  'overgrow blaze torrent swarm keeneye innerfocus pressure runaway frisk unnerve oblivious owntempo earlybird ' +
    'shellarmor battlearmor naturalcure clearbody insomnia vitalspirit gluttony pickup hypercutter bigpecks ' +
    'steadfast rockhead damp defiant competitive regenerator stickyhold lightmetal heavymetal anticipation ' +
    'forewarn justified sheerforce technician moxie unburden aromaveil sweetveil suctioncups leafguard ironfist ' +
    'toughclaws strongjaw reckless adaptability sniper superluck compoundeyes illuminate healer ' +
    'intimidate thickfat hugepower sturdy unaware serenegrace tintedlens filter solidrock waterveil limber overcoat ' +
    'magmaarmor rivalry friendguard heatproof analytic hydration sandforce shielddust whitesmoke sharpness ' +
    'symbiosis cheekpouch liquidooze magnetpull download stakeout ripen mirrorarmor cutecharm honeygather plus minus',
);
const IDLE_MOVES = ids(
  'swordsdance nastyplot roar stealthrock spikes workup metalsound leer growl tailwhip focusenergy sleeptalk',
);
const PLAIN_ATTACKS = ids(
  'bodyslam doubleedge hypervoice takedown swift slash strength flamethrower flareblitz firepunch ember surf ' +
    'liquidation aquacutter waterpulse watergun thunderbolt wildcharge thunderpunch energyball seedbomb leafblade ' +
    'magicalleaf razorshell icebeam icepunch closecombat brickbreak aurasphere sludgebomb poisonjab earthquake ' +
    'earthpower bravebird aerialace drillpeck psychic psybeam psychocut xscissor bugbuzz powergem smackdown ' +
    'shadowball shadowclaw dragonpulse dragonclaw crunch throatchop flashcannon smartstrike moonblast ' +
    'dazzlinggleam disarmingvoice tackle',
).filter(id => [true, 100].includes(dex.moves.get(id).accuracy));
const QUIET_ITEMS = [
  '',
  'Heavy-Duty Boots',
  'Clear Amulet',
  'Expert Belt',
  'Shed Shell',
  'Protective Pads',
  'Muscle Band',
];
const SPEEDS = { fast: [95, 135], middle: [70, 90], sluggish: [55, 68], slow: [20, 85], brisk: [50, 75] };

const SPECIES = dex.species
  .all()
  .filter(one => !one.isNonstandard && !one.battleOnly && !one.requiredItem && !one.requiredItems && one.bst <= 600)
  .filter(one => one.tier !== 'Illegal' && !one.requiredTeraType && !one.isCosmeticForme && one.bst >= 250)
  .filter(one => !one.forme || one.types.join() !== dex.species.get(one.baseSpecies).types.join());

const pools = new Map();
function learnable(species) {
  if (!pools.has(species)) {
    const learned = dex.species.getFullLearnset(species.id).flatMap(({ learnset }) => Object.entries(learnset));
    const now = learned.filter(([, sources]) => sources.some(source => /^9[LME]/.test(source)));
    pools.set(species, new Set(now.map(([id]) => id)));
  }
  return pools.get(species);
}

/** A role names a move as ids, or as a test that a plain attack must pass. */
const candidates = (wanted, species) =>
  (typeof wanted === 'string' ? ids(wanted) : PLAIN_ATTACKS.filter(id => wanted(dex.moves.get(id), species))).filter(
    id => learnable(species).has(id),
  );

const namedMoves = role => [role.right, role.wrong, role.opening, role.closing, role.knows].filter(Boolean);

const abilitiesOf = (role, species) =>
  Object.values(species.abilities).filter(name =>
    (role.ability ? ids(role.ability) : QUIET_ABILITIES).includes(toID(name))
  );

function fits(role, species) {
  const [least, most] = SPEEDS[role.speed] ?? [0, 255];
  return (
    species.baseStats.spe >= least &&
    species.baseStats.spe <= most &&
    (role.falls ? species.bst <= 330 : species.bst >= (role.frail ? 0 : 400)) &&
    (!role.type || ids(role.type).some(type => species.types.includes(type))) &&
    abilitiesOf(role, species).length > 0 &&
    namedMoves(role).every(wanted => candidates(wanted, species).length)
  );
}

/** Its set, and which of its moves is the role's `right`, `wrong`, `opening` and `closing`. */
function cast(role, moveCount, dice) {
  role.pool ??= SPECIES.filter(species => fits(role, species));
  if (!role.pool.length) throw new Error(`no species fits ${JSON.stringify(role)}`);
  const species = dice.pick(role.pool);
  const named = {};
  for (const key of ['right', 'wrong', 'opening', 'closing', 'knows']) {
    const same = Object.keys(named).find(other => role[other] === role[key] && ['opening', 'closing'].includes(key));
    if (role[key]) named[key] = same ? named[same] : dice.pick(candidates(role[key], species));
  }
  const moves = new Set(Object.values(named));
  const attacks = dice.shuffled(candidates(role.attacks ?? (() => true), species));
  const idle = dice.shuffled(candidates(IDLE_MOVES.join(' '), species));
  for (const id of role.attacks || !role.idle ? attacks.splice(0, 1) : []) moves.add(id);
  while (moves.size < (role.moves ?? moveCount) && attacks.length + idle.length) {
    moves.add(((dice.fraction() < (role.idle ?? 0.25) && idle.pop()) || attacks.pop()) ?? idle.pop());
  }
  const attack = species.baseStats.atk >= species.baseStats.spa ? 'atk' : 'spa';
  const isQuick = ['fast', 'middle', 'brisk'].includes(role.speed) || role.frail;
  const plus = role.speed === 'fast' ? 'spe' : attack;
  const set = {
    species: species.name,
    name: species.baseSpecies,
    ability: dice.pick(abilitiesOf(role, species)),
    item: role.item ?? dice.pick(QUIET_ITEMS),
    moves: dice.shuffled([...moves].slice(0, 4)).map(id => dex.moves.get(id).name),
    nature: dex.natures.all().find(one => one.plus === plus && one.minus === (attack === 'atk' ? 'spa' : 'atk')).name,
    evs: { hp: 0, atk: 0, def: 0, spa: 0, spd: 4, spe: 0, [attack]: 252, [isQuick ? 'spe' : 'hp']: 252 },
    teraType: role.tera ?? dice.pick(species.types.filter(type => !role.type || ids(role.type).includes(type))),
    level: 100,
  };
  return { role, set, ...named };
}

module.exports = { cast };
