// What a position is worth. A rough fight is played on to the end, and each side's strength is
// averaged over its turns, the nearest counting most.
'use strict';

const { Board } = require('./board.js');

// Of a healthy Pokémon's worth of 1, the part that it has just by standing.
const STANDING = 0.35;
const AILMENTS = { brn: 0.12, par: 0.12, psn: 0.08, tox: 0.15, slp: 0.15, frz: 0.2, '': 0 };
const UNSPENT_GIMMICK = 0.25;
const HAZARD_SHARE = 0.5;
const VICTORY = 1;
// These three are by the number of places on a side.
// PATIENCE is each turn's weight against the one before, and NOW_SHARE that of the position itself.
const PATIENCE = [0, 0.85, 0.7];
const NOW_SHARE = [0, 0.2, 0.2];
const LONGEST_FIGHT = [0, 14, 6];
const TURNS_WITH_SWITCHES = 2;
const KNOCKOUT = 0.4;
const SWITCH_MARGIN = 0.4;

function strength(camp) {
  let total = 0;
  for (const unit of camp.units) {
    if (unit.hp > 0) total += STANDING + unit.hp * (1 - STANDING - (AILMENTS[unit.profile.status] ?? 0));
  }
  return total;
}

/** What the fight leaves out: it switches less than players do, and spends no gimmick. */
function assets(camp) {
  const { side, bench, units } = camp;
  const hasGimmick = !side.dynamaxUsed || units.some(({ pokemon }) => pokemon.canTerastallize);
  const hazards = bench.reduce((sum, unit) => sum + unit.entryDamage() + 0.06 * camp.toxicSpikes, 0);
  return (hasGimmick ? UNSPENT_GIMMICK * Math.min(1, (units.length - 1) / 3) : 0) - HAZARD_SHARE * hazards;
}

function gain(unit, attack, share, foe) {
  const damage = unit.damage(attack, share, foe);
  if (damage < foe.hp) return damage;
  return foe.hp + KNOCKOUT + (attack.priority > 0 && unit.pace() <= foe.pace() ? KNOCKOUT : 0);
}

/** Its greediest order. With no `attack` it heals. */
function orderOf(unit, partner) {
  const { profile, camp } = unit;
  const foes = camp.foe.active;
  const order = { unit, index: -1, attack: null, place: 0, gain: 0, rank: unit.pace() };
  for (let index = 0; index < profile.attacks.length; index++) {
    const attack = profile.attacks[index];
    if (!unit.canUse(attack)) continue;
    let total = attack.hitsAlly && partner ? -gain(unit, attack, profile.against(partner.profile)[index], partner) : 0;
    for (let place = 0; place < foes.length; place++) {
      const foe = foes[place];
      if (!foe) continue;
      let worth = gain(unit, attack, profile.against(foe.profile)[index], foe);
      if (worth && attack.move.id === 'fakeout') worth += foe.bestHit(unit);
      total = attack.isSpread ? total + worth : worth;
      const mean = total * attack.accuracy * attack.pace;
      if (mean > order.gain) Object.assign(order, { index, attack, place, gain: mean });
    }
  }
  const canHeal = unit.healsLeft && unit.hp < 0.55 && order.gain < 0.4 && !unit.lockedInto;
  if (canHeal && foes.every(foe => !foe || foe.bestHit(unit) < 0.45)) order.attack = null;
  order.rank += 1e4 * (order.attack?.priority ?? 0);
  return order;
}

function strike(unit, { attack, index }, foe) {
  const share = unit.profile.against(foe.profile)[index];
  const damage = unit.damage(attack, share, foe) * attack.accuracy * attack.pace * unit.reliability;
  if (!damage || foe.hp <= 0) return;
  if (foe.isDisguised) {
    foe.isDisguised = false;
    foe.hp -= 1 / 8;
  } else if (foe.substitute > 0) {
    foe.substitute -= damage;
  } else {
    unit.hp = Math.min(
      1,
      unit.hp + (attack.returns * Math.min(damage, foe.hp) * foe.profile.maxhp) / unit.profile.maxhp,
    );
    foe.hp -= damage;
    if (attack.move.id === 'fakeout') foe.idleTurns ||= 1;
  }
}

function carryOut(order) {
  const { unit, attack, place } = order;
  if (unit.hp <= 0) return;
  unit.isFresh = false;
  if (unit.idleTurns > 0) return void unit.idleTurns--;
  if (!attack) {
    if (unit.healsLeft) Object.assign(unit, { healsLeft: unit.healsLeft - 1, hp: Math.min(1, unit.hp + 0.5) });
    return;
  }
  const foes = unit.camp.foe.active;
  if (attack.isSpread) {
    for (const foe of foes) if (foe) strike(unit, order, foe);
    if (attack.hitsAlly) { for (const ally of unit.camp.active) if (ally && ally !== unit) strike(unit, order, ally); }
  } else {
    const foe = foes[place].hp > 0 ? foes[place] : foes[1 - place];
    if (foe) strike(unit, order, foe);
  }
  if (attack.changes) { for (const [stat, by] of attack.changes) unit.change(stat, by); }
  if (unit.profile.item.isChoice) unit.lockedInto = attack.move.id;
  if (unit.profile.item.id === 'lifeorb') unit.hp -= 0.1;
}

function replaceFainted(camp) {
  for (let place = 0; place < camp.active.length; place++) {
    while (!camp.active[place] && camp.bench.length) {
      camp.sendIn(camp.bestReserve().unit, place);
      if (camp.active[place].hp <= 0) camp.active[place] = null;
    }
  }
}

/** In singles, the reserve that does so much better that it is worth a turn to bring in. */
function relief(camp) {
  const [unit] = camp.active;
  if (camp.active.length > 1 || !camp.bench.length) return null;
  const staying = unit.prospects();
  const best = staying < 0 && camp.bestReserve(true);
  return best && best.prospects > Math.max(0, staying + SWITCH_MARGIN) ? best.unit : null;
}

function fightATurn(board, maySwitch) {
  const orders = [];
  const reliefs = board.camps.map(camp => maySwitch && relief(camp));
  board.camps.forEach((camp, n) => {
    if (!reliefs[n]) camp.active.forEach((unit, place) => unit && orders.push(orderOf(unit, camp.active[1 - place])));
  });
  board.camps.forEach((camp, n) => reliefs[n] && camp.sendIn(reliefs[n], 0));
  orders.sort((one, other) => other.rank - one.rank).forEach(carryOut);
  board.trickRoom--;
  for (const camp of board.camps) {
    camp.tailwind--;
    camp.reflect--;
    camp.lightScreen--;
    camp.active.forEach((unit, place) => {
      if (unit?.hp > 0) unit.hp = Math.min(1, unit.hp + unit.upkeep);
      if (unit?.hp <= 0) {
        camp.active[place] = null;
        camp.faints++;
      }
    });
  }
}

/** For `side`, in healthy Pokémon of lead. */
function worth(battle, side, dice) {
  const board = new Board(battle);
  const own = board.camps[side.n];
  const lead = () => {
    const [ours, theirs] = [strength(own), strength(own.foe)];
    return ours - theirs + VICTORY * (!theirs - !ours);
  };
  if (battle.ended) return lead() + VICTORY * (!battle.winner ? 0 : battle.winner === side.name ? 1 : -1);
  const places = side.active.length;
  for (const camp of board.camps) {
    // By its place on the team, so that it has the same luck whichever action is tried.
    const rolls = camp.side.team.map(() => 0.9 + 0.2 * dice.fraction());
    for (const unit of camp.units) {
      unit.roll = rolls[camp.side.team.indexOf(unit.pokemon.set)];
      unit.speed *= 1 + (unit.roll - 1) / 1000;
    }
  }
  let total = assets(own) - assets(own.foe) + NOW_SHARE[places] * lead();
  let left = 1 - NOW_SHARE[places];
  for (let turn = 0; turn < LONGEST_FIGHT[places]; turn++) {
    board.camps.forEach(replaceFainted);
    if (!board.camps.every(camp => camp.active.some(Boolean))) break;
    fightATurn(board, turn < TURNS_WITH_SWITCHES);
    total += left * (1 - PATIENCE[places]) * lead();
    left *= PATIENCE[places];
  }
  return total + left * lead();
}

module.exports = { fightATurn, replaceFainted, strength, worth };
