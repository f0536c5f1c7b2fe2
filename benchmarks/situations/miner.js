// Plays games between a template's casts until one reaches a position that makes its point.
'use strict';

const { Dice, seedOf } = require('../../src/pokeladder/battle/showdown/engine/rollouts/dice.js');
const { TeamValidator, Teams } = require('../../src/pokeladder/battle/showdown/engine/rollouts/sim.js');
const { snapshot } = require('../../src/pokeladder/battle/showdown/engine/rollouts/snapshot.js');
const { cast } = require('./casting.js');
const { choicesOf, distinctChoicesOf, playTurn, replayed } = require('./game.js');
const { Prover, TooLong } = require('./prover.js');

const FORMATS = [null, 'gen9anythinggoes', 'gen9doublesubers'];
const LONGEST_HISTORY = 9;
const TRIES_A_TURN = 6;
// In turns played, for a first look and for a whole proof.
const PATIENCE = { glance: 400, proof: 3000 };
const MOST_ACCEPTED = 0.5;

const movesIn = (side, choice) =>
  choice.split(', ').map((part, place) => side.active[place].moveSlots[part.split(' ')[1] - 1]?.id);

class Game {
  constructor(template, dice) {
    const places = template.own.length;
    const own = dice.below(2);
    const casts = [
      template.own.map(role => cast(role, places > 1 ? 3 : 4, dice)),
      template.foe.map(role => cast(role, places > 1 ? 2 : 4, dice)),
    ].map(members => dice.shuffled(members));
    Object.assign(this, { dice, own, turns: template.turns ?? 1, casts: own ? casts.reverse() : casts });
    this.start = {
      format: FORMATS[places],
      seed: dice.showdownSeed().join(),
      teams: this.casts.map(members => Teams.pack(members.map(({ set }) => set))),
    };
    this.history = [Array(2).fill(places > 1 ? 'team 12' : 'team 1')];
    this.battle = replayed({ ...this.start, history: this.history });
  }

  isLegal() {
    const validator = TeamValidator.get(this.start.format);
    const species = this.casts.flat().map(({ set }) => set.name);
    return (
      new Set(species).size === species.length &&
      this.start.teams.every(team => !validator.validateTeam(Teams.unpack(team)))
    );
  }

  /** Gives the function that takes the game back to here, dice and all. */
  mark() {
    const { battle, history } = this;
    const [restore, prng, length] = [snapshot(battle), battle.prng.clone(), history.length];
    return () => {
      restore();
      battle.prng = prng.clone();
      history.length = length;
    };
  }

  /** Each side Terastallizes at once, which keeps the choices few enough to prove. */
  likelyChoice(side, scripted) {
    const members = this.casts[side.n];
    const isOpening = this.history.length === 1;
    const fitting = choicesOf(side).filter(choice => {
      const parts = choice.split(', ');
      const isAsScripted = movesIn(side, choice).every((move, place) => {
        const member = members[place];
        if (member[scripted] && !side.active[place].fainted) return move === member[scripted];
        const isStatus = side.battle.dex.moves.get(move).category === 'Status';
        const isKeptBack = [member.opening, member.closing].includes(move) ||
          (isStatus && [member.right, member.wrong, member.knows].includes(move));
        return !move || !isKeptBack;
      });
      return isAsScripted && !parts.some(part => part.includes('-')) && choice.includes('tera') === isOpening;
    });
    return this.dice.pick(fitting);
  }

  /** Of the healthy Pokémon above all; or Infinity, if one has fainted that was not meant to. */
  health() {
    const members = this.battle.sides.flatMap(side =>
      side.pokemon.map((one, at) => [one, this.casts[side.n][at].role])
    );
    const weigh = ([{ hp, maxhp }, { falls }]) => (falls ? Math.sign(hp) : hp ? (hp / maxhp) ** 2 : Infinity);
    return members.reduce((sum, member) => sum + weigh(member), 0);
  }

  /** Plays a turn at random. In doubles, where four must be worn down, it takes the best of a few. */
  advance(scripted) {
    const { battle } = this;
    const back = this.mark();
    const play = choices => {
      playTurn(battle, choices);
      this.history.push(choices);
    };
    let best = { health: Infinity };
    for (let tries = 0; tries < TRIES_A_TURN; tries++) {
      const choices = battle.sides.map(side => this.likelyChoice(side, scripted));
      if (choices.includes(undefined)) return false;
      play(choices);
      const health = this.health();
      if (health < Infinity && battle.gameType === 'singles') return true;
      if (health < best.health) best = { health, choices };
      back();
    }
    if (best.choices) play(best.choices);
    return !!best.choices;
  }

  makesThePoint(choice) {
    return movesIn(this.battle.sides[this.own], choice).every((move, place) => {
      const { right, wrong } = this.casts[this.own][place];
      return (!right || move === right) && (!wrong || move !== wrong);
    });
  }

  /** Whether the scripted moves took effect, and still hold. */
  isSet() {
    const { battle, casts } = this;
    const holds = (pokemon, id) => {
      const { status, weather, terrain, pseudoWeather, sideCondition } = battle.dex.moves.get(id);
      if (status) return pokemon.side.foe.active[0].status === status;
      if (weather) return battle.field.isWeather(weather);
      if (terrain) return battle.field.isTerrain(terrain);
      if (pseudoWeather) return battle.field.pseudoWeather[pseudoWeather];
      if (sideCondition) return pokemon.side.sideConditions[sideCondition];
      return pokemon.boosts.spe > 0 || Object.keys(pokemon.volatiles).some(id => id !== 'focusenergy');
    };
    return battle.sides.every(side =>
      casts[side.n].every(({ opening, closing }, at) =>
        [opening, closing].every(id => !id || holds(side.pokemon[at], id))
      )
    );
  }

  /** One die for each of a few plays: most positions end here. */
  isPromising() {
    const { battle, casts, own } = this;
    if (battle.sides.some(side => side.pokemon.some((one, at) => !one.fainted && casts[side.n][at].role.falls)))
      return false;
    const back = this.mark();
    const plays = distinctChoicesOf(battle.sides[own]);
    const [meant, others] = [true, false].map(is => plays.filter(play => this.makesThePoint(play) === is));
    const prover = new Prover(battle, own, PATIENCE.glance);
    const wins = (play, turns) => prover.replies.every(reply => prover.trial(play, reply, 2, 0, own, turns));
    try {
      return meant.some(play => wins(play, this.turns)) && !others.some(play => wins(play, 1));
    } finally {
      back();
    }
  }

  situation() {
    if (!this.isSet() || !this.isPromising() || !this.isLegal()) return null;
    const position = { ...this.start, history: [...this.history] };
    const meant = new Set(choicesOf(this.battle.sides[this.own]).filter(play => this.makesThePoint(play)));
    const prover = new Prover(replayed(position), this.own, PATIENCE.proof);
    const proof = prover.prove(play => meant.has(play));
    const accepted = Object.values(proof ?? {}).filter(verdict => !verdict.beaten_by).length;
    const isSharp = accepted && Object.keys(proof).length > 2 && accepted <= MOST_ACCEPTED * Object.keys(proof).length;
    return isSharp ? { ...position, side: `p${this.own + 1}`, proof } : null;
  }

  search() {
    const closes = this.casts.flat().some(({ closing }) => closing);
    for (let turn = 1; turn <= LONGEST_HISTORY && this.advance(turn === 1 ? 'opening' : null); turn++) {
      const back = this.mark();
      const found = (!closes || this.advance('closing')) && this.situation();
      if (found) return found;
      back();
    }
    return null;
  }
}

/** Up to `count` of them, no two with the same Pokémon on the player's side and the foe's. */
function mine(name, variants, count, games) {
  const dice = new Dice(seedOf(name));
  const found = new Map();
  for (let played = 0; played < games && found.size < count; played++) {
    const game = new Game(variants[played % variants.length], dice);
    try {
      const situation = game.search();
      if (situation)
        found.set(
          `${
            game.casts
              .flat()
              .map(({ set }) => set.name)
              .sort()
          }`,
          situation,
        );
    } catch (error) {
      if (!(error instanceof TooLong)) throw error;
    }
  }
  return [...found.values()];
}

module.exports = { mine };
