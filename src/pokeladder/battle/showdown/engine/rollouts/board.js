// A battle cut down to what the estimates need, which they can change freely.
'use strict';

const { profileOf } = require('./profile.js');

const STAGES = [2 / 8, 2 / 7, 2 / 6, 2 / 5, 2 / 4, 2 / 3, 1, 1.5, 2, 2.5, 3, 3.5, 4];
const SPIKES = [0, 1 / 8, 1 / 6, 1 / 4];
const UNINTIMIDATED = new Set([
  'clearbody',
  'innerfocus',
  'oblivious',
  'owntempo',
  'scrappy',
  'hypercutter',
  'whitesmoke',
  'defiant',
  'competitive',
  'contrary',
  'mirrorarmor',
]);
const LONGEST_DUEL = 12;
const FROZEN_TURNS = 3;

class Unit {
  constructor(pokemon, camp, profile) {
    const { boosts, volatiles, status, statusState } = pokemon;
    this.pokemon = pokemon;
    this.camp = camp;
    this.profile = profile;
    this.hp = pokemon.hp / pokemon.maxhp;
    this.stages = { atk: boosts.atk, def: boosts.def, spa: boosts.spa, spd: boosts.spd, spe: boosts.spe };
    this.isFresh = !pokemon.isActive || !pokemon.activeMoveActions;
    this.idleTurns = status === 'slp' ? statusState.time - 1 : status === 'frz' ? FROZEN_TURNS : 0;
    this.reliability = status === 'par' ? 0.8 : 1;
    this.isDisguised = profile.species.id === 'mimikyu';
    this.upkeep = profile.upkeep;
    this.speed = profile.speed;
    this.power = 1;
    this.substitute = 0;
    this.lockedInto = '';
    // Those that it has no PP for, or may not use.
    this.barredSlots = 0;
    this.roll = 1;
    this.healsLeft = profile.heals ? 2 : 0;
    pokemon.moveSlots.forEach(({ pp }, slot) => {
      if (!pp) this.barredSlots |= 1 << slot;
    });
    if (pokemon.isActive) this.noteVolatiles(volatiles);
  }

  noteVolatiles(volatiles) {
    const paradox = (volatiles.protosynthesis ?? volatiles.quarkdrive)?.bestStat;
    if (paradox === 'spe') this.speed *= 1.5;
    if (paradox === 'atk' || paradox === 'spa') this.power = 1.3;
    if (volatiles.unburden) this.speed *= 2;
    if (volatiles.confusion) this.reliability *= 0.7;
    if (volatiles.yawn) this.reliability *= 0.6;
    if (volatiles.mustrecharge) this.idleTurns++;
    if (volatiles.leechseed || volatiles.saltcure || volatiles.partiallytrapped) this.upkeep -= 1 / 8;
    if (volatiles.perishsong) this.upkeep -= 0.3 / volatiles.perishsong.duration;
    if (volatiles.substitute) this.substitute = volatiles.substitute.hp / this.pokemon.maxhp;
    this.lockedInto =
      (volatiles.choicelock ?? volatiles.encore ?? volatiles.lockedmove ?? volatiles.twoturnmove)?.move ?? '';
  }

  change(stat, by) {
    if (stat in this.stages) this.stages[stat] = Math.max(-6, Math.min(6, this.stages[stat] + by));
  }

  /** The higher goes first. */
  pace() {
    const { board, tailwind } = this.camp;
    const speed = this.speed * STAGES[this.stages.spe + 6] * (tailwind > 0 ? 2 : 1);
    return board.trickRoom > 0 ? -speed : speed;
  }

  canUse(attack) {
    return (
      !(this.barredSlots & (1 << attack.slot)) &&
      (!this.lockedInto || this.lockedInto === attack.move.id) &&
      (this.isFresh || !attack.isOpener)
    );
  }

  /** The share of the foe's full HP that this attack takes when it hits. `share` is the profile's. */
  damage(attack, share, foe) {
    if (!share || attack.move.damage) return share;
    const { ability } = foe.profile;
    const offence = ability === 'unaware' ? 1 : STAGES[this.stages[attack.attackStat] + 6];
    const defence = this.profile.ability === 'unaware' ? 1 : STAGES[foe.stages[attack.defenceStat] + 6];
    let damage = (share * this.power * this.roll * offence) / defence;
    if (attack.fadesWithHp) damage *= this.hp;
    if (attack.growsWithFaints) damage *= 1 + this.camp.faints;
    if ((attack.isPhysical ? foe.camp.reflect : foe.camp.lightScreen) > 0)
      damage *= foe.camp.active.length > 1 ? 2 / 3 : 0.5;
    if (attack.isSpread && foe.camp.active.length > 1) damage *= 0.75;
    if (foe.hp < 1) return damage;
    if (ability === 'multiscale' || ability === 'shadowshield') damage *= 0.5;
    return damage > 0.99 && (ability === 'sturdy' || foe.profile.item.id === 'focussash') && !attack.move.multihit
      ? 0.99
      : damage;
  }

  /** The most that it takes from this foe in a turn, on average. */
  bestHit(foe) {
    const { attacks } = this.profile;
    const shares = this.profile.against(foe.profile);
    let best = 0;
    for (let index = 0; index < attacks.length; index++) {
      const attack = attacks[index];
      if (attack.isOpener || !this.canUse(attack)) continue;
      best = Math.max(best, Math.min(this.damage(attack, shares[index], foe), 1.05) * attack.accuracy * attack.pace);
    }
    return best * this.reliability;
  }

  entryDamage() {
    const { profile, camp } = this;
    if (!(camp.hasRocks || camp.spikes) || profile.item.id === 'heavydutyboots' || profile.ability === 'magicguard')
      return 0;
    return (camp.hasRocks ? profile.effectiveness('Rock') / 8 : 0) + (profile.isGrounded ? SPIKES[camp.spikes] : 0);
  }

  enter() {
    this.hp = Math.max(0, this.hp - this.entryDamage());
    if (this.camp.hasWeb && this.profile.isGrounded && this.profile.item.id !== 'heavydutyboots')
      this.change('spe', -1);
    if (this.profile.ability !== 'intimidate') return;
    for (const foe of this.camp.foe.active) if (foe && !UNINTIMIDATED.has(foe.profile.ability)) foe.change('atk', -1);
  }

  leave() {
    this.stages = { atk: 0, def: 0, spa: 0, spd: 0, spe: 0 };
    Object.assign(this, {
      lockedInto: '',
      substitute: 0,
      isFresh: true,
      upkeep: this.profile.upkeep,
      speed: this.profile.speed,
      power: 1,
    });
    if (this.profile.ability === 'regenerator') this.hp = Math.min(1, this.hp + 1 / 3);
  }

  /** One against one, starting on `hp`: what it would take from the foe, less what it would lose. */
  duel(foe, hp = this.hp) {
    if (hp <= 0) return -this.hp;
    const dealt = Math.max(0.01, this.bestHit(foe) - foe.upkeep);
    const taken = Math.max(0.01, foe.bestHit(this) - this.upkeep);
    const toWin = Math.min(
      LONGEST_DUEL,
      Math.ceil(foe.hp / dealt) + this.idleTurns + foe.isDisguised + (foe.substitute > 0),
    );
    const toLose = Math.min(
      LONGEST_DUEL,
      Math.ceil(hp / taken) + foe.idleTurns + this.isDisguised + (this.substitute > 0),
    );
    const isFirst = this.pace() > foe.pace();
    const wins = isFirst ? toWin <= toLose : toWin < toLose;
    const ownHits = wins ? toWin : toLose - !isFirst;
    const foeHits = wins ? toWin - isFirst : toLose;
    return (
      Math.min(foe.hp, dealt * Math.max(0, ownHits - this.idleTurns)) -
      Math.min(hp, taken * Math.max(0, foeHits - foe.idleTurns)) -
      (this.hp - hp) +
      (wins ? 0.3 : -0.3)
    );
  }

  /** Its mean duel against the foes on the field. `isHit`: it takes a hit as it comes in. */
  prospects(isHit = false) {
    let total = 0;
    let count = 0;
    const hp = this.camp.active.includes(this) ? this.hp : this.hp - this.entryDamage();
    for (const foe of this.camp.foe.active) {
      if (!foe) continue;
      total += this.duel(foe, isHit ? hp - 0.8 * foe.bestHit(this) : hp);
      count++;
    }
    return count ? total / count : hp;
  }
}

class Camp {
  constructor(board, side) {
    const { tailwind, reflect, lightscreen, auroraveil, stealthrock, spikes, toxicspikes, stickyweb } =
      side.sideConditions;
    this.board = board;
    this.side = side;
    this.foe = null;
    this.tailwind = tailwind?.duration ?? 0;
    this.reflect = (reflect ?? auroraveil)?.duration ?? 0;
    this.lightScreen = (lightscreen ?? auroraveil)?.duration ?? 0;
    this.hasRocks = !!stealthrock;
    this.spikes = spikes?.layers ?? 0;
    this.toxicSpikes = toxicspikes?.layers ?? 0;
    this.hasWeb = !!stickyweb;
    this.faints = side.totalFainted;
    const standing = side.pokemon.filter(pokemon => pokemon.hp);
    const mega = standing.find(pokemon => pokemon.canMegaEvo);
    this.units = standing.map(pokemon => new Unit(pokemon, this, profileOf(pokemon, pokemon === mega)));
    /** Null where a place is empty. */
    this.active = side.active.map(pokemon => this.unitOf(pokemon) ?? null);
    this.bench = this.units.filter(unit => !this.active.includes(unit));
  }

  unitOf(pokemon) {
    return this.units.find(unit => unit.pokemon === pokemon);
  }

  /** As {unit, prospects}, or null if it has none. */
  bestReserve(isHit = false) {
    let best = null;
    for (const unit of this.bench) {
      const prospects = unit.prospects(isHit);
      if (!best || prospects > best.prospects) best = { unit, prospects };
    }
    return best;
  }

  sendIn(unit, place) {
    const leaving = this.active[place];
    this.bench.splice(this.bench.indexOf(unit), 1);
    if (leaving) this.bench.push(leaving);
    leaving?.leave();
    this.active[place] = unit;
    unit.enter();
  }
}

class Board {
  constructor(battle) {
    this.trickRoom = battle.field.pseudoWeather.trickroom?.duration ?? 0;
    this.camps = battle.sides.map(side => new Camp(this, side));
    this.camps[0].foe = this.camps[1];
    this.camps[1].foe = this.camps[0];
  }
}

module.exports = { Board };
