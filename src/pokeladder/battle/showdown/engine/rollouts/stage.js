// A battle that is nobody's real game. It writes no log unless asked to, and no requests.
'use strict';

const { Battle } = require('./sim.js');

const WAIT = Object.freeze({ wait: true });
const SWITCH = Object.freeze({ forceSwitch: true });
const PREVIEW = Object.freeze({ teamPreview: true });
const MOVE = Object.freeze({ active: Object.freeze([{}, {}]) });

class Stage extends Battle {
  constructor(format, dice) {
    super({ formatid: format, seed: [0, 0, 0, 0] });
    this.prng.rng = dice;
    this.keepsLog = false;
    this.isBeingSet = false;
  }

  /** `isUnderWay`: nobody is asked to pick, or sent out. */
  seat(teams, isUnderWay) {
    this.isBeingSet = isUnderWay;
    teams.forEach((team, index) => this.setPlayer(`p${index + 1}`, { name: `P${index + 1}`, team }));
    for (const side of this.sides) side.emitChoiceError = () => false;
    this.isBeingSet = false;
  }

  /** The Pokémon that a view calls `p1: Eevee`. */
  named(who) {
    return this.getAllPokemon().find(pokemon => pokemon.fullname === who);
  }

  runPickTeam() {
    if (!this.isBeingSet) super.runPickTeam();
  }

  turnLoop() {
    if (!this.isBeingSet) super.turnLoop();
  }

  add(...parts) {
    if (this.keepsLog && parts[0] !== 't:') super.add(...parts);
  }

  addMove(...parts) {
    if (this.keepsLog) super.addMove(...parts);
  }

  addSplit(...parts) {
    if (this.keepsLog) super.addSplit(...parts);
  }

  sendUpdates() {
    this.sentLogPos = this.log.length;
  }

  getRequests(type) {
    return this.sides.map(side => {
      if (type === 'teampreview') return PREVIEW;
      if (type === 'switch') return side.active.some(pokemon => pokemon.switchFlag) ? SWITCH : WAIT;
      return side.dynamaxUsed ? MOVE : { active: side.active.map(pokemon => pokemon.getMoveRequestData()) };
    });
  }
}

// Showdown 0.11.10 works out only all six stats at once.
Stage.prototype.statModify ??= function(baseStats, set, stat) {
  return this.spreadModify(baseStats, set)[stat];
};

module.exports = { Stage };
