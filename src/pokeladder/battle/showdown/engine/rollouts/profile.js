// A quick estimate of what a Pokémon can do to another. It steers replies and judges where a
// rollout ends; the turns themselves are the simulator's.
'use strict';

const { remembered } = require('../overlay.js');

const PROFILES = Symbol('its profiles so far');
const MEAN_ROLL = 0.925;
const ABSORBED = {
  levitate: 'Ground',
  eartheater: 'Ground',
  eelevate: 'Ground',
  flashfire: 'Fire',
  wellbakedbody: 'Fire',
  sapsipper: 'Grass',
  waterabsorb: 'Water',
  stormdrain: 'Water',
  dryskin: 'Water',
  voltabsorb: 'Electric',
  lightningrod: 'Electric',
  motordrive: 'Electric',
};
const BLOCKED_FLAG = { bulletproof: 'bullet', soundproof: 'sound', windrider: 'wind' };
const HALVED = { thickfat: ['Fire', 'Ice'], heatproof: ['Fire'], waterbubble: ['Fire'], purifyingsalt: ['Ghost'] };
const CONVERTED = {
  aerilate: 'Flying',
  pixilate: 'Fairy',
  refrigerate: 'Ice',
  galvanize: 'Electric',
  dragonize: 'Dragon',
};
const FLAG_POWER = {
  toughclaws: ['contact', 1.3],
  strongjaw: ['bite', 1.5],
  sharpness: ['slicing', 1.5],
  ironfist: ['punch', 1.2],
  megalauncher: ['pulse', 1.5],
  punkrock: ['sound', 1.3],
};
const TYPE_POWER = {
  transistor: ['Electric', 1.3],
  dragonsmaw: ['Dragon', 1.5],
  rockypayload: ['Rock', 1.5],
  steelworker: ['Steel', 1.5],
  steelyspirit: ['Steel', 1.5],
  waterbubble: ['Water', 2],
  fairyaura: ['Fairy', 1.33],
  darkaura: ['Dark', 1.33],
};
const WEATHERS = {
  sunnyday: 'Fire',
  desolateland: 'Fire',
  raindance: 'Water',
  primordialsea: 'Water',
  sandstorm: 'Rock',
  snowscape: 'Ice',
  hail: 'Ice',
};
const TERRAINS = { electricterrain: 'Electric', grassyterrain: 'Grass', psychicterrain: 'Psychic' };
const SWIFT_IN = { chlorophyll: 'Fire', swiftswim: 'Water', sandrush: 'Rock', slushrush: 'Ice' };
const SURE_IN = { thunder: 'Water', hurricane: 'Water', blizzard: 'Ice' };
const INSTANT_IN = { solarbeam: 'Fire', solarblade: 'Fire', electroshot: 'Water' };
// Until generation 4 a move's type decides its category.
const SPECIAL_TYPES = ['Fire', 'Water', 'Grass', 'Electric', 'Ice', 'Psychic', 'Dragon', 'Dark'];
const OLD_POWERS = { hiddenpower: 70, knockoff: 20 };
const ABILITY_BREAKERS = ['moldbreaker', 'teravolt', 'turboblaze'];
const PRIORITY_BLOCKERS = ['armortail', 'dazzling', 'queenlymajesty'];

const step = (value, limits, powers) => powers[limits.filter(limit => value >= limit).length];
const byWeight = (_, foe) => step(foe.species.weighthg, [100, 250, 500, 1000, 2000], [20, 40, 60, 80, 100, 120]);
const byWeightRatio = (user, foe) =>
  step(user.species.weighthg / foe.species.weighthg, [2, 3, 4, 5], [40, 60, 80, 100, 120]);
const POWERS = {
  lowkick: byWeight,
  grassknot: byWeight,
  heavyslam: byWeightRatio,
  heatcrash: byWeightRatio,
  gyroball: (user, foe) => Math.min(150, 1 + (25 * foe.speed) / user.speed),
  hex: (_, foe) => (foe.status ? 130 : 65),
  facade: user => (user.status ? 140 : 70),
  acrobatics: user => (user.item.id ? 55 : 110),
  knockoff: (_, foe) => (foe.item.id && !foe.item.megaStone ? 95 : 65),
  poltergeist: (_, foe) => (foe.item.id ? 110 : 0),
  weatherball: user => (user.weather ? 100 : 50),
  expandingforce: user => (user.terrain === 'Psychic' ? 120 : 80),
  tripleaxel: () => 36,
  return: () => 102,
};

const chartOf = remembered(dex =>
  Object.fromEntries(
    dex.types
      .all()
      .map(({ name, damageTaken }) => [
        name,
        Object.fromEntries(Object.entries(damageTaken).map(([attack, code]) => [attack, [1, 2, 0.5, 0][code]])),
      ]),
  )
);

/** A Pokémon apart from its HP and stat stages. */
class Profile {
  constructor(pokemon, isMega, isTera) {
    const { battle } = pokemon;
    const { dex, field } = battle;
    this.chart = chartOf(dex);
    this.gen = dex.gen;
    this.species = isMega ? dex.species.get(pokemon.canMegaEvo) : pokemon.species;
    this.stats = isMega ? battle.spreadModify(this.species.baseStats, pokemon.set) : { ...pokemon.storedStats };
    this.ability = isMega ? battle.toID(this.species.abilities[0]) : pokemon.ability;
    this.ownTypes = isMega ? this.species.types : pokemon.types;
    this.teraType = isTera ? pokemon.teraType : '';
    this.types = isTera && this.teraType !== 'Stellar' ? [this.teraType] : this.ownTypes;
    this.item = pokemon.getItem();
    this.level = pokemon.level;
    this.maxhp = pokemon.maxhp;
    this.status = pokemon.status;
    this.weather = this.ability === 'megasol' ? 'Fire' : (WEATHERS[field.weather] ?? '');
    this.terrain = TERRAINS[field.terrain] ?? '';
    this.isGrounded = !this.types.includes('Flying') && ABSORBED[this.ability] !== 'Ground' &&
      this.item.id !== 'airballoon';
    this.speed = this.speedNow(dex.gen);
    this.moves = pokemon.moveSlots.map(({ id }) => dex.moves.get(id));
    this.attacks = this.moves.flatMap((move, slot) =>
      move.category === 'Status' ? [] : [this.attack(move, slot, pokemon)]
    );
    this.heals = this.moves.some(
      move => move.category === 'Status' && move.flags.heal && move.target === 'self' && !move.selfdestruct,
    );
    this.upkeep = this.upkeepChange();
    this.known = new Map();
  }

  speedNow(gen) {
    const isSlowed = this.status === 'par' && this.ability !== 'quickfeet';
    return (
      this.stats.spe *
      (this.item.id === 'choicescarf' ? 1.5 : 1) *
      (SWIFT_IN[this.ability] === this.weather ? 2 : 1) *
      (isSlowed ? (gen < 7 ? 0.25 : 0.5) : 1)
    );
  }

  /** The share of its HP that it gains at the end of a turn. */
  upkeepChange() {
    const food = ['leftovers', 'blacksludge'].includes(this.item.id) ? 1 / 16 : 0;
    if (this.ability === 'magicguard') return food;
    if (this.ability === 'poisonheal') return 1 / 8;
    const isBuffeted = this.weather === 'Rock' && !this.types.some(type => ['Rock', 'Ground', 'Steel'].includes(type));
    return food - ({ brn: 1 / 16, psn: 1 / 8, tox: 3 / 16 }[this.status] ?? 0) - (isBuffeted ? 1 / 16 : 0);
  }

  typeOf(move, pokemon) {
    if (move.id === 'weatherball') return this.weather || 'Normal';
    if (move.id === 'terablast') return this.teraType || 'Normal';
    if (move.id === 'hiddenpower') return pokemon.hpType;
    if (['judgment', 'multiattack', 'revelationdance'].includes(move.id)) return this.ownTypes[0];
    if (['ivycudgel', 'ragingbull'].includes(move.id)) return this.ownTypes.at(-1);
    if (this.ability === 'liquidvoice' && move.flags.sound) return 'Water';
    return (move.type === 'Normal' && CONVERTED[this.ability]) || move.type;
  }

  attack(move, slot, pokemon) {
    const { ability, item } = this;
    const type = this.typeOf(move, pokemon);
    const isPhysical = move.id === 'terablast' && this.teraType
      ? this.stats.atk > this.stats.spa
      : this.gen <= 3
      ? !SPECIAL_TYPES.includes(type)
      : move.category === 'Physical';
    const charges = move.flags.charge && item.id !== 'powerherb' && INSTANT_IN[move.id] !== this.weather;
    const isSure = move.accuracy === true || ability === 'noguard' || SURE_IN[move.id] === this.weather;
    const isQuickened = (ability === 'galewings' && type === 'Flying') ||
      (move.id === 'grassyglide' && this.terrain === 'Grass');
    const costs = move.recoil && !['rockhead', 'magicguard'].includes(ability);
    const changes = move.self?.boosts ?? move.selfBoost?.boosts ??
      (move.secondary?.chance === 100 && move.secondary.self?.boosts);
    return {
      move,
      slot,
      type,
      isPhysical,
      attackStat: move.overrideOffensiveStat ?? (isPhysical ? 'atk' : 'spa'),
      defenceStat: move.overrideDefensiveStat ?? (isPhysical ? 'def' : 'spd'),
      accuracy: isSure ? 1 : Math.min(1, (move.accuracy * (ability === 'compoundeyes' ? 1.3 : 1)) / 100),
      // The share of turns in which it can strike.
      pace: move.selfdestruct
        ? 0.3
        : charges || move.flags.recharge || move.flags.futuremove || move.id === 'focuspunch'
        ? 0.5
        : move.flags.cantusetwice
        ? 0.8
        : 1,
      priority: move.priority + isQuickened,
      isSpread: move.target.startsWith('all'),
      hitsAlly: move.target === 'allAdjacent',
      isOpener: move.id === 'fakeout' || move.id === 'firstimpression',
      fadesWithHp: move.basePower === 150 && !!move.basePowerCallback,
      growsWithFaints: move.id === 'lastrespects',
      // The share of the damage that comes back to it as HP.
      returns: move.drain ? move.drain[0] / move.drain[1] : costs ? -move.recoil[0] / move.recoil[1] : 0,
      changes: changes ? Object.entries(changes).map(([stat, by]) => [stat, ability === 'contrary' ? -by : by]) : null,
    };
  }

  effectiveness(type, attacker, move) {
    const seesGhosts = ['scrappy', 'mindseye'].includes(attacker?.ability) && ['Normal', 'Fighting'].includes(type);
    return this.types.reduce(
      (product, own) =>
        product *
        (move?.id === 'freezedry' && own === 'Water'
          ? 2
          : seesGhosts && own === 'Ghost'
          ? 1
          : (this.chart[own]?.[type] ?? 1)),
      1,
    );
  }

  boost({ move, type, isPhysical }, power) {
    const { ability, item, teraType } = this;
    const [flag, byFlag] = FLAG_POWER[ability] ?? [];
    const [favoured, byType] = TYPE_POWER[ability] ?? [];
    const matches = (this.ownTypes.includes(type) || ['protean', 'libero'].includes(ability)) + (teraType === type);
    const factors = [
      matches && 1 + 0.5 * matches + (ability === 'adaptability' ? 0.5 / matches : 0),
      move.flags[flag] && byFlag,
      type === favoured && byType,
      move.type === 'Normal' && CONVERTED[ability] && 1.2,
      ability === 'technician' && power <= 60 && 1.5,
      ability === 'sheerforce' && move.secondaries && 1.3,
      ability === 'parentalbond' && 1.25,
      ability === (isPhysical ? 'swordofruin' : 'beadsofruin') && 1.33,
      isPhysical && ['hugepower', 'purepower'].includes(ability) && 2,
      isPhysical && (ability === 'guts' ? this.status : ['hustle', 'gorillatactics'].includes(ability)) && 1.5,
      isPhysical && this.status === 'brn' && ability !== 'guts' && move.id !== 'facade' && 0.5,
      item.id === (isPhysical ? 'choiceband' : 'choicespecs') && 1.5,
      item.id === 'lifeorb' && 1.3,
      item.id === 'lightball' && 2,
      this.gen <= 4 && (move.selfdestruct || (item.id === 'thickclub' && isPhysical)) && 2,
      this.gen === 1 && 1 + Math.min(1, this.species.baseStats.spe / (move.critRatio > 1 ? 64 : 512)),
      item.onBasePower && this.ownTypes.includes(type) && 1.2,
      ['Fire', 'Water'].includes(this.weather) &&
      ['Fire', 'Water'].includes(type) &&
      (type === this.weather ? 1.5 : 0.5),
      type === this.terrain && this.isGrounded && 1.3,
    ];
    return factors.reduce((product, factor) => product * (factor || 1), 1);
  }

  /** What the type chart, its ability and its item make of this attack. */
  taken({ move, type, isPhysical, priority }, attacker) {
    const ability = ABILITY_BREAKERS.includes(attacker.ability) ? '' : this.ability;
    const chart = this.effectiveness(type, attacker, move);
    const stopsPriority = PRIORITY_BLOCKERS.includes(ability) || (this.terrain === 'Psychic' && this.isGrounded);
    if (
      !chart ||
      ABSORBED[ability] === type ||
      move.flags[BLOCKED_FLAG[ability]] ||
      (priority > 0 && stopsPriority) ||
      (type === 'Ground' && this.item.id === 'airballoon') ||
      (ability === 'wonderguard' && chart < 2)
    )
      return 0;
    const factors = [
      HALVED[ability]?.includes(type) && 0.5,
      ability === (isPhysical ? 'furcoat' : 'icescales') && 0.5,
      ability === 'fluffy' && move.flags.contact && 0.5,
      ability === (isPhysical ? 'tabletsofruin' : 'vesselofruin') && 0.75,
      chart > 1 && ['filter', 'solidrock', 'prismarmor'].includes(ability) && 0.75,
      chart < 1 && attacker.ability === 'tintedlens' && 2,
      (this.item.id === 'eviolite' || (this.item.id === 'assaultvest' && !isPhysical)) && 2 / 3,
      this.weather === (isPhysical ? 'Ice' : 'Rock') && this.types.includes(this.weather) &&
      this.gen >= (isPhysical ? 5 : 4) && 2 / 3,
    ];
    return factors.reduce((product, factor) => product * (factor || 1), chart);
  }

  damage(attack, foe) {
    const { move } = attack;
    const taken = foe.taken(attack, this);
    if (!taken && !(this.gen === 1 && move.ignoreImmunity)) return 0;
    if (move.damage) return (move.damage === 'level' ? this.level : move.damage) / foe.maxhp;
    if (move.damageCallback || move.ohko) return 0.25;
    const power = (this.gen <= 4 && OLD_POWERS[move.id]) || (POWERS[move.id]?.(this, foe) ?? (move.basePower || 60));
    const isLoaded = this.item.id === 'loadeddice' || this.ability === 'skilllink';
    const hits = Array.isArray(move.multihit) ? (isLoaded ? 4.5 : 3.1) : Math.min(move.multihit ?? 1, 8);
    const offence = (move.overrideOffensivePokemon ? foe : this).stats[attack.attackStat];
    const base = (((2 * this.level) / 5 + 2) * power * offence) / foe.stats[attack.defenceStat] / 50 + 2;
    return (
      power && (base * hits * this.boost(attack, power) * taken * (move.willCrit ? 1.5 : 1) * MEAN_ROLL) / foe.maxhp
    );
  }

  /** For each of `attacks`, the share of the foe's full HP that it takes. */
  against(foe) {
    let shares = this.known.get(foe);
    if (!shares) this.known.set(foe, shares = this.attacks.map(attack => this.damage(attack, foe)));
    return shares;
  }
}

/** `isMega` and `isTera`: as it would be after that. Remembered by all that it depends on. */
function profileOf(pokemon, isMega, isTera = !!pokemon.terastallized) {
  const {
    species,
    ability,
    item,
    status,
    types: [type, second],
    maxhp,
    moveSlots,
  } = pokemon;
  const { weather, terrain } = pokemon.battle.field;
  const { atk, def, spa, spd, spe } = pokemon.storedStats;
  const known = (pokemon[PROFILES] ??= []);
  for (const was of known) {
    if (
      was.status === status &&
      was.item === item &&
      was.isTera === isTera &&
      was.isMega === isMega &&
      was.species === species &&
      was.weather === weather &&
      was.terrain === terrain &&
      was.ability === ability &&
      was.maxhp === maxhp &&
      was.type === type &&
      was.second === second &&
      was.atk === atk &&
      was.def === def &&
      was.spa === spa &&
      was.spd === spd &&
      was.spe === spe &&
      was.profile.moves.length === moveSlots.length &&
      was.profile.moves.every((move, slot) => move.id === moveSlots[slot].id)
    )
      return was.profile;
  }
  const profile = new Profile(pokemon, isMega, isTera);
  known.push({
    status,
    item,
    isTera,
    isMega,
    species,
    weather,
    terrain,
    ability,
    maxhp,
    type,
    second,
    atk,
    def,
    spa,
    spd,
    spe,
    profile,
  });
  return profile;
}

module.exports = { profileOf };
