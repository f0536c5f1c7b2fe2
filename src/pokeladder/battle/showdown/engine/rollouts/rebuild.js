// Builds a battle that stands as a view says, with guessed sets for the foe.
'use strict';

const { OldEffects } = require('./old_effects.js');
const { ownMembers } = require('./own.js');
const { toID } = require('./sim.js');
const { Stage } = require('./stage.js');
const { EffectsWithVolatiles } = require('./volatiles.js');

// What abilities and items note when their holder enters, so as to act once or from then on.
const ENTERED = { started: true, unnerved: true, embodied: true, gluttony: true };

/** A copy, since the battle writes to it. Even its own player is shown Greninja-Bond as Greninja. */
function playable(set) {
  const species = toID(set.ability) === 'battlebond' && set.species === 'Greninja' ? 'Greninja-Bond' : set.species;
  return { ...set, species, evs: set.evs && { ...set.evs }, ivs: set.ivs && { ...set.ivs } };
}

function setForme(pokemon, name) {
  const { dex } = pokemon.battle;
  const species = dex.species.get(name);
  if (!species.battleOnly || species.id === pokemon.species.id) return;
  // The cause decides whether it changes back when it faints.
  const byTera = /Tera$|^Stellar$/.test(species.forme);
  const cause = species.isMega || species.isPrimal ? dex.items.get(species.requiredItem) : pokemon.getAbility();
  pokemon.formeChange(species, byTera ? null : cause, true);
  pokemon.ability = pokemon.baseAbility;
}

/** The middle of what a percentage can stand for. Champions rounds it down, and the others up. */
function hpAt(pokemon, percent) {
  if (percent === 0 || percent === 100) return percent && pokemon.maxhp;
  const middle = percent + (pokemon.battle.dex.currentMod.startsWith('champions') ? 0.5 : -0.5);
  return Math.max(1, Math.min(pokemon.maxhp - 1, Math.round((middle * pokemon.maxhp) / 100)));
}

/** What a Pokémon keeps when it leaves the field. */
function setLasting(pokemon, { seen, own, stint }) {
  if (seen?.name) {
    pokemon.hp = hpAt(pokemon, seen.hp_percent);
    // It healed as it left, which the log does not show.
    const hasHealed = pokemon.hp && !stint && pokemon.ability === 'regenerator';
    if (hasHealed) pokemon.hp = Math.min(pokemon.maxhp, pokemon.hp + Math.floor(pokemon.maxhp / 3));
    if (!own && seen.item !== null) pokemon.item = toID(seen.item);
    Object.assign(pokemon, { timesAttacked: seen.times_attacked, lastItem: seen.last_item, ateBerry: seen.ate_berry });
    Object.assign(pokemon, { swordBoost: true, shieldBoost: true, syrupTriggered: true, previouslySwitchedIn: 1 });
    for (const slot of pokemon.baseMoveSlots) slot.pp = Math.max(0, slot.pp - (seen.pp_spent[slot.id] ?? 0));
  }
  if (own)
    Object.assign(pokemon, {
      hp: Math.min(own.hp, pokemon.maxhp),
      baseAbility: own.baseAbility,
      ability: own.ability ?? own.baseAbility,
    });
  const teraType = own ? own.terastallized : seen?.terastallized && seen.tera_type;
  if (teraType && pokemon.hp) Object.assign(pokemon, { terastallized: teraType, apparentType: teraType });
  if (!pokemon.hp) Object.assign(pokemon, { fainted: true, faintQueued: true });
}

function setOnField(pokemon, stint, view, isOwn) {
  const { battle } = pokemon;
  const lastTurn = view.turn - (view.phase === 'move');
  const isTransformed = stint.volatiles.includes('transform');
  if (stint.forme && !isTransformed) pokemon.setSpecies(battle.dex.species.get(stint.forme));
  if (stint.ability && !isOwn) pokemon.ability = toID(stint.ability);
  if (stint.types) Object.assign(pokemon, { types: stint.types, apparentType: stint.types.join('/') });
  const lastMove = stint.last_move && battle.dex.getActiveMove(stint.last_move);
  Object.assign(pokemon, {
    isActive: true,
    isStarted: true,
    heroMessageDisplayed: true,
    addedType: stint.added_type ?? '',
    activeTurns: lastTurn - stint.entered_turn,
    activeMoveActions: stint.attempts,
    newlySwitched: lastTurn === stint.entered_turn,
    moveThisTurnResult: stint.attempts ? stint.failed_on_turn !== lastTurn : undefined,
    lastMove,
    lastMoveUsed: lastMove,
  });
  for (const stat in pokemon.boosts) pokemon.boosts[stat] = stint.boosts[stat] ?? 0;
  pokemon.abilityState = battle.initEffectState({ id: pokemon.ability, target: pokemon, ...ENTERED });
  pokemon.itemState = battle.initEffectState({ id: pokemon.item, target: pokemon, started: true });
  const shownAs = battle.named(stint.who);
  if (pokemon.ability === 'illusion' && shownAs && shownAs !== pokemon) pokemon.illusion = shownAs;
}

function setCounts(side, shown, view) {
  const used = name => shown.gimmicks_used.includes(name);
  for (const pokemon of side.pokemon) {
    if (used('mega')) pokemon.canMegaEvo = false;
    if (used('ultra')) pokemon.canUltraBurst = null;
    if (used('terastallize')) pokemon.canTerastallize = null;
  }
  side.zMoveUsed = used('zmove');
  side.dynamaxUsed ||= used('dynamax');
  side.pokemonLeft = side.pokemon.filter(pokemon => pokemon.hp).length;
  side.totalFainted = shown.faints;
  const lastTurn = view.turn - (view.phase === 'move');
  if (shown.last_faint_turn === lastTurn) side.faintedThisTurn = side.pokemon.find(pokemon => !pokemon.hp) ?? null;
}

/** The request knows best what we may do, whatever was guessed or counted. */
function obeyRequest(pokemon, asked, effects) {
  const [first] = asked.moves;
  const isLocked = first.pp === undefined && !['struggle', 'fight'].includes(first.id);
  if (isLocked !== !!pokemon.getLockedMove()) {
    for (const id of ['lockedmove', 'twoturnmove', 'mustrecharge']) delete pokemon.volatiles[id];
    if (first.id === 'recharge') effects.put(pokemon, 'mustrecharge', null, { duration: 1 });
    else if (isLocked) effects.put(pokemon, 'lockedmove', null, { move: first.id, duration: 1, trueDuration: 3 });
  }
  if (first.id === 'struggle') { for (const slot of pokemon.moveSlots) slot.disabled = true; }
  if (first.pp !== undefined) {
    if (pokemon.transformed) pokemon.moveSlots = asked.moves.map(() => ({ virtual: true }));
    asked.moves.forEach((move, index) => Object.assign(pokemon.moveSlots[index], move));
  }
  pokemon.trapped = !!asked.trapped;
  // While Wrap may or may not have ended, every move is offered.
  if (pokemon.battle.gen === 1) pokemon.maybeLocked = first.pp !== undefined;
}

function askForMoves(battle, view, ownSide, effects) {
  battle.turn = view.turn - 1;
  battle.midTurn = false;
  battle.endTurn();
  ownSide.active.forEach((pokemon, slot) => pokemon.hp && obeyRequest(pokemon, view.request.active[slot], effects));
}

/** Gives those who have yet to move in this turn. */
function askForReplacements(battle, view, ownSide) {
  const isMidTurn = view.turn > 0 && !view.turn_is_over;
  ownSide.active.forEach((pokemon, slot) => {
    if (!view.request.forceSwitch[slot]) return;
    const byOwnMove = isMidTurn && pokemon.hp && pokemon.lastMove?.selfSwitch && pokemon.lastMove.id === view.last_move;
    Object.assign(pokemon, { switchFlag: byOwnMove ? pokemon.lastMove.id : true, skipBeforeSwitchOutEventFlag: true });
    if (view.request.side.pokemon[slot].reviving) ownSide.addSlotCondition(pokemon, 'revivalblessing', pokemon);
  });
  // Until generation 4 the fainted are replaced at once, and in singles nobody moves after that.
  const isCutShort = battle.gen <= 3 && battle.getAllActive(true).some(pokemon => pokemon.fainted);
  if ((!isMidTurn || isCutShort) && battle.canSwitch(ownSide.foe)) {
    for (const pokemon of ownSide.foe.active) pokemon.switchFlag = pokemon.fainted;
  }
  if (isMidTurn && battle.gen > 1) battle.queue.addChoice({ choice: 'residual' });
  battle.makeRequest('switch');
  const isUnmoved = pokemon => !pokemon.switchFlag && !view.sides[pokemon.side.n].active[pokemon.position].has_acted;
  return isMidTurn && !(isCutShort && battle.gameType === 'singles') ? battle.getAllActive().filter(isUnmoved) : [];
}

/** `foes` are the {set, seen} that the foe brought, with those on the field first. */
function rebuild(view, foes, dice) {
  const battle = new Stage(view.format, dice);
  const ours = ownMembers(battle, view);
  const rosters = view.request.side.id === 'p1' ? [ours, foes] : [foes, ours];
  battle.seat(
    rosters.map(members => members.map(({ set }) => playable(set))),
    view.phase !== 'preview',
  );
  const side = battle.getSide(view.request.side.id);
  if (view.phase === 'preview') return { battle, side, redraws: [], unmoved: [] };

  const effects = new (battle.gen <= 4 ? OldEffects : EffectsWithVolatiles)(battle, view);
  const everyone = battle.sides.flatMap(({ pokemon, n }) =>
    pokemon.map((one, slot) => ({ pokemon: one, stint: view.sides[n].active[slot], ...rosters[n][slot] }))
  );
  battle.queue.clear();
  battle.turn = view.turn;
  for (const each of battle.sides) each.active = each.pokemon.slice(0, each.active.length);
  for (const { pokemon, seen, own } of everyone) {
    battle.singleEvent('BattleStart', battle.dex.conditions.getByID(pokemon.species.id), pokemon.speciesState, pokemon);
    if (own ?? seen?.name) setForme(pokemon, (own ?? seen).species);
  }
  for (const { pokemon, stint } of everyone) {
    const model = stint?.volatiles.includes('transform') && battle.named(stint.onsets.transform?.source);
    if (model) pokemon.transformInto(model);
  }
  for (const member of everyone) setLasting(member.pokemon, member);
  const standing = everyone.filter(({ pokemon }) => pokemon.hp);
  for (const { pokemon, stint, own } of standing) if (stint) setOnField(pokemon, stint, view, !!own);
  effects.setField();
  for (const each of battle.sides) {
    setCounts(each, view.sides[each.n], view);
    effects.setSide(each, view.sides[each.n].conditions);
  }
  for (const { pokemon, stint } of everyone) if (stint) effects.setDelayed(pokemon, stint.delayed);
  for (const { pokemon, stint, seen, own } of standing) {
    const status = (own ?? seen)?.status;
    if (status) effects.setStatus(pokemon, status, seen?.status_onset, stint?.toxic_stage);
    if (stint) effects.setVolatiles(pokemon, stint);
    if (own) Object.assign(pokemon, { hp: own.hp, maxhp: own.maxHp });
  }
  battle.updateSpeed();
  if (view.phase === 'move') askForMoves(battle, view, side, effects);
  const unmoved = view.phase === 'switch' ? askForReplacements(battle, view, side) : [];
  return { battle, side, redraws: effects.redraws, unmoved };
}

module.exports = { rebuild };
