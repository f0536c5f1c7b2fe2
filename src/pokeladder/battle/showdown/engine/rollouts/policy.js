// The likely choices of a player whose choice we do not know: the foe's, and our own in later turns.
// Every legal move keeps some weight, so that a rare answer to an action still turns up.
'use strict';

const { optionAt } = require('./dice.js');
const { profileOf } = require('./profile.js');

// The weight that every option has, when the best has 1.
const FLOOR = 0.03;
const OTHER_STATUS_MOVE = 0.2;
const STATUS_IMMUNITIES = {
  brn: ['Fire'],
  par: ['Electric'],
  psn: ['Poison', 'Steel'],
  tox: ['Poison', 'Steel'],
  slp: [],
};
const STATUS_APPEAL = { slp: 0.7, brn: 0.4, par: 0.4, tox: 0.35, psn: 0.2 };
// The chance that it Terastallizes: when that wins a duel which it would lose, and otherwise.
const TERA_CHANCES = [0.5, 0.08];
const AIMED = ['normal', 'any', 'adjacentFoe'];

const standing = camp => camp.active.filter(Boolean);

function hitAppeal(unit, attack, foe) {
  const share = unit.profile.against(foe.profile)[unit.profile.attacks.indexOf(attack)];
  const damage = unit.damage(attack, share, foe);
  if (!damage || (attack.isOpener && !unit.isFresh)) return 0;
  const isDoomed = unit.pace() <= foe.pace() && foe.bestHit(unit) >= unit.hp;
  const appeal = damage >= foe.hp ? 0.8 + 0.3 * foe.hp + 0.05 * Math.min(damage, 2) : damage * (0.6 + 0.3 / foe.hp);
  return appeal * (isDoomed && attack.priority > 0 ? 1.6 : 1) + (attack.move.id === 'fakeout' ? 0.55 : 0);
}

function attackAppeal(unit, attack, foe) {
  const allies = attack.hitsAlly ? standing(unit.camp).filter(ally => ally !== unit) : [];
  const total = victims => victims.reduce((sum, victim) => sum + hitAppeal(unit, attack, victim), 0);
  const appeal = total(attack.isSpread || !foe ? standing(unit.camp.foe) : [foe]) - 0.7 * total(allies);
  return Math.max(0, appeal) * attack.accuracy * attack.pace;
}

function statusAppeal(unit, move, foe = standing(unit.camp.foe)[0]) {
  const { camp, pokemon } = unit;
  const isDoubles = camp.active.length > 1;
  const danger = Math.max(0, ...standing(camp.foe).map(each => each.bestHit(unit))) / unit.hp;
  const isSlower = standing(camp.foe).some(each => each.pace() > unit.pace());
  if (move.stallingMove) return pokemon.volatiles.stall ? 0.08 : !isDoubles ? 0.25 : danger >= 1 ? 0.65 : 0.35;
  if (move.flags.heal && move.target === 'self') return unit.hp < 0.65 && danger * unit.hp < 0.55 ? 1 - unit.hp : 0.05;
  if (move.status) {
    const immunities = pokemon.battle.gen <= 4 && move.status === 'par' ? [] : STATUS_IMMUNITIES[move.status];
    const takes = foe && !foe.profile.status && !foe.profile.types.some(type => immunities?.includes(type));
    return takes ? (STATUS_APPEAL[move.status] ?? OTHER_STATUS_MOVE) : 0;
  }
  if (move.boosts && move.target === 'self') {
    const isSetUp = Object.keys(move.boosts).some(stat => unit.stages[stat] >= 2);
    return danger < 0.6 ? (isSetUp ? 0.25 : 0.5) : 0.15;
  }
  if (move.id === 'trickroom') return isSlower ? 0.6 : 0.05;
  if (move.sideCondition) {
    const { sideConditions } = move.target === 'foeSide' ? camp.foe.side : camp.side;
    return sideConditions[move.sideCondition] ? 0.05 : move.id === 'tailwind' ? 0.6 : 0.35;
  }
  return move.id === 'sleeptalk' && unit.idleTurns ? 1 : isDoubles ? 0.3 : OTHER_STATUS_MOVE;
}

function moveOptions(unit) {
  const { pokemon, camp, profile } = unit;
  const usable = pokemon.getMoves();
  if (pokemon.getLockedMove() || !usable.length) return [{ slot: 1, target: 0, appeal: 1, isForced: true }];
  return usable.flatMap(({ disabled, target: aim }, slot) => {
    if (disabled) return [];
    const attack = profile.attacks.find(each => each.slot === slot);
    const option = (target, foe) => ({
      slot: slot + 1,
      target,
      appeal: attack ? attackAppeal(unit, attack, foe) : statusAppeal(unit, profile.moves[slot], foe),
    });
    if (camp.active.length === 1) return [option(0)];
    if (AIMED.includes(aim)) return camp.foe.active.flatMap((foe, place) => (foe ? [option(place + 1, foe)] : []));
    return [
      option(aim === 'adjacentAlly' ? pokemon.position - 2 : aim === 'adjacentAllyOrSelf' ? -1 - pokemon.position : 0),
    ];
  });
}

function switchOptions(unit) {
  const staying = unit.prospects();
  return unit.camp.bench.map(reserve => {
    const edge = reserve.prospects(true) - staying;
    return { reserve: reserve.pokemon, appeal: staying < 0 && edge > 0 ? Math.min(0.5, 0.15 + 0.3 * edge) : 0 };
  });
}

function teraChance(unit) {
  const { profile, pokemon } = unit;
  const before = unit.prospects();
  unit.profile = profileOf(pokemon, false, true);
  const after = unit.prospects();
  unit.profile = profile;
  return TERA_CHANCES[before < 0 && after > 0 ? 0 : 1];
}

/** Likeliest first, each with a `weight`. */
function weighed(options) {
  const best = Math.max(0.01, ...options.map(({ appeal }) => appeal));
  for (const option of options) {
    const square = (option.appeal * option.appeal) / (best * best);
    option.weight = square * square + (option.reserve ? FLOOR / 3 : FLOOR);
  }
  return options.sort((one, other) => other.weight - one.weight);
}

/** For each place: null, or the options of the one that stands there. */
function likelyChoices(camp) {
  return camp.active.map(unit => {
    if (!unit || unit.pokemon.volatiles.commanding) return null;
    const moves = moveOptions(unit);
    const maySwitch = !unit.pokemon.trapped && !(moves[0]?.isForced && unit.pokemon.getLockedMove());
    const options = weighed([...moves, ...(maySwitch ? switchOptions(unit) : [])]);
    return { options, teraChance: unit.pokemon.canTerastallize ? teraChance(unit) : 0 };
  });
}

/** `points`, from 0 to 1, say which option each place takes. */
function chooseMoves(side, choices, points, dice) {
  choices.forEach((choice, place) => {
    if (!choice) return;
    const pokemon = side.active[place];
    const options = choice.options.filter(({ reserve }) => !reserve || !side.choice.switchIns.has(reserve.position));
    const { reserve, slot, target, isForced } = optionAt(options, points[place]) ?? {};
    const isTera = dice.fraction() < choice.teraChance && !side.choice.terastallize;
    const gimmick = isForced ? '' : pokemon.canMegaEvo && !side.choice.mega ? 'mega' : isTera ? 'terastallize' : '';
    const isTaken = reserve ? side.chooseSwitch(`${reserve.position + 1}`) : side.chooseMove(slot, target, gimmick);
    if (!isTaken) side.chooseMove();
  });
}

function chooseReplacements(camp) {
  const { side } = camp;
  for (const pokemon of side.active.filter(({ switchFlag }) => switchFlag)) {
    const isRevival = side.slotConditions[pokemon.position].revivalblessing;
    const best = !isRevival && side.choice.forcedSwitchesLeft && camp.bestReserve()?.unit;
    if (best) camp.bench.splice(camp.bench.indexOf(best), 1);
    side.chooseSwitch(best ? `${best.pokemon.position + 1}` : undefined);
  }
}

/** For one whose move in this turn was chosen before the position that we start from. */
function queueMove(unit, point) {
  const { pokemon } = unit;
  const { slot = 1, target = 0, isForced } = optionAt(weighed(moveOptions(unit)), point) ?? {};
  const moveid = isForced ? pokemon.getLockedMove() || 'struggle' : pokemon.moveSlots[slot - 1].id;
  pokemon.battle.queue.addChoice({ choice: 'move', pokemon, moveid, targetLoc: target });
}

module.exports = { chooseMoves, chooseReplacements, likelyChoices, queueMove };
