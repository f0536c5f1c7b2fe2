// Plays rollouts of one position.
'use strict';

const { Board } = require('./board.js');
const { Dice, mix, seedOf } = require('./dice.js');
const { guessFoe } = require('./guess.js');
const { chooseMoves, chooseReplacements, likelyChoices, queueMove } = require('./policy.js');
const { rebuild } = require('./rebuild.js');
const { Dex, Refusal, Teams } = require('./sim.js');
const { snapshot } = require('./snapshot.js');
const { worth } = require('./worth.js');

// Steps that never repeat, so that a guess's rollouts spread evenly over the foe's replies.
const STRIDES = [0.6180339887498949, 0.7548776662466927];
// What each stream of chance is for.
const [HIDDEN, CHOICES, BATTLE, JUDGING] = [0, 1, 2, 3];

/** The position, with one guess at the foe. */
class World {
  constructor(view, foes) {
    this.dice = new Dice(0);
    Object.assign(this, rebuild(view, foes, this.dice));
    this.restore = snapshot(this.battle);
    this.replies = view.phase === 'move' ? likelyChoices(new Board(this.battle).camps[this.side.foe.n]) : null;
  }

  /** `points` pick the foe's first reply. */
  play(action, turns, seed, points, keepsLog) {
    const { battle, side, dice } = this;
    const stream = (purpose, step = 0) => dice.reseed(mix(mix(seed, purpose), step));
    this.restore();
    stream(HIDDEN);
    for (const redraw of this.redraws) redraw();
    for (const pokemon of this.unmoved)
      queueMove(new Board(battle).camps[pokemon.side.n].unitOf(pokemon), dice.fraction());
    battle.queue.sort();
    battle.keepsLog = keepsLog;
    const lastTurn = battle.turn + turns - (battle.requestState === 'move');
    for (let step = 0; !battle.ended && (!step || this.goesOn(lastTurn)); step++) {
      stream(CHOICES, step);
      if (!step && !side.choose(action)) throw new Error(`the rebuilt position does not allow ${action}`);
      if (!step && this.replies) chooseMoves(side.foe, this.replies, points, dice);
      else this.chooseFor(step ? battle.sides : [side.foe]);
      for (const each of battle.sides) if (!each.isChoiceDone()) each.autoChoose();
      stream(BATTLE, step);
      battle.commitChoices();
    }
    stream(JUDGING);
    return worth(battle, side, dice);
  }

  /** It stops before those who fainted in the last turn are replaced. */
  goesOn(lastTurn) {
    const { turn, requestState, queue } = this.battle;
    return turn < lastTurn || (requestState === 'move' ? turn === lastTurn : !!queue.peek());
  }

  chooseFor(sides) {
    const { battle, dice } = this;
    const board = battle.requestState === 'teampreview' ? null : new Board(battle);
    for (const side of sides) {
      const points = [dice.fraction(), dice.fraction()];
      if (side.requestState === 'teampreview')
        side.chooseTeam(dice.shuffled(side.pokemon.map((_, slot) => slot + 1)).join(','));
      if (side.requestState === 'switch') chooseReplacements(board.camps[side.n]);
      if (side.requestState === 'move') chooseMoves(side, likelyChoices(board.camps[side.n]), points, dice);
    }
  }

  ending() {
    const { battle, side } = this;
    const health = ({ pokemon }) =>
      Object.fromEntries(pokemon.map(({ name, hp, maxhp }) => [name, (100 * hp) / maxhp]));
    const result = !battle.ended ? null : !battle.winner ? 'draw' : battle.winner === side.name ? 'win' : 'loss';
    return { result, own_hp: health(side), foe_hp: health(side.foe), log: battle.log.filter(line => line !== '|') };
  }
}

class Rehearsal {
  constructor({ view, seed, guesses, teams }) {
    if (view.sides.length !== 2 || view.request.ally) throw new Refusal('Rollouts plays singles and doubles alone.');
    this.view = view;
    this.seed = seedOf(seed);
    this.foes = Array.from(
      { length: guesses },
      (_, number) => guessFoe(view, new Dice(mix(this.seed, -2 - number)), teams[number % teams.length]),
    );
    this.worlds = [];
  }

  guesses() {
    const { moves } = Dex.forFormat(this.view.format);
    return this.foes.map(({ team, brought }) => ({
      paste: Teams.export(team.map(set => ({ ...set, moves: set.moves.map(id => moves.get(id).name) }))),
      picks: this.view.phase === 'preview' ? [] : brought.map(({ set }) => set.species),
    }));
  }

  /** Gives its value, or with `isTold` all that happened. */
  rollout(action, number, turns, isTold) {
    const { foes, seed } = this;
    const [guess, round] = [number % foes.length, Math.floor(number / foes.length)];
    const world = (this.worlds[guess] ??= new World(this.view, foes[guess].brought));
    const offset = new Dice(seed).fraction();
    const points = [
      offset + round * STRIDES[0] + guess / foes.length,
      offset + round * STRIDES[1] + guess * STRIDES[0],
    ];
    const value = world.play(
      action,
      turns,
      mix(seed, number),
      points.map(point => point % 1),
      isTold,
    );
    return isTold ? { guess, value, ...world.ending() } : value;
  }
}

module.exports = { Rehearsal };
