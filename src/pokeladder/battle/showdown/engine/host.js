// Holds many Showdown battles and speaks JSON lines on stdin and stdout:
// {id, op, ...arguments} in, {id, result} or {id, error} out.
// host.js ENGINE_FOLDER [FORMAT...]: the formats named get the faster dispatch.
'use strict';

const path = require('node:path');

const showdown = path.join(process.argv[2], 'node_modules', 'pokemon-showdown', 'dist', 'sim');
const sim = require(showdown);
const { describeDex, describeDurations, describeFormat } = require('./data.js')(sim);
const validateTeam = require('./teams.js')(sim);
const { overlay } = require('./overlay.js');
const shortened = require('./requests.js');
const replaying = require('./review/replaying.js')(sim);
const fastFormats = new Set(process.argv.slice(3));
const setFast = on => {
  overlay.enabled = on;
};
if (fastFormats.size) { for (const part of ['./dispatch.js', './lookups.js']) require(part)(sim); }

// Stdout carries the protocol and nothing else.
console.log = console.error;

/** A stock BattleStream whose output is collected at once, not read as a stream. */
class Table extends sim.BattleStream {
  constructor() {
    super({ noCatch: true, keepAlive: true });
  }

  shortenRequests() {
    // By side, the entries of the last request that was sent.
    this.sent = {};
    for (const side of this.battle.sides) {
      side.emitRequest = (request = side.activeRequest, isUpdate = false) => {
        if (isUpdate) side.activeRequest.update = true;
        this.requests[side.id] = side.activeRequest = request;
      };
    }
  }

  requestText(side, request) {
    if (typeof request === 'string') return request;
    const text = JSON.stringify(shortened(request, this.sent[side]));
    this.sent[side] = request.side.pokemon;
    return text;
  }

  pushMessage(type, data) {
    if (type === 'update') {
      this.update.log.push(...data.split('\n'));
    } else if (type === 'sideupdate') {
      const side = data.slice(0, 2);
      const line = data.slice(3);
      if (line.startsWith('|request|')) this.requests[side] = line.slice(9);
      if (line.startsWith('|error|')) this.update.refusals[side] = line.slice(7);
    }
  }

  /** Gives JSON, so that a request that is already text is not parsed and written again. */
  feed(lines) {
    this.update = { log: [], refusals: {} };
    this.requests = {};
    for (const line of lines) {
      const isFast = fastFormats.has(this.battle?.format.id);
      setFast(isFast);
      this._write(line);
      if (isFast && this.battle.started && !this.sent) this.shortenRequests();
    }
    const { ended, turn, winner, sides } = this.battle;
    const { log, refusals } = this.update;
    const update = { log, refusals, ended, turn, winner: sides.find(s => s?.name === winner)?.id ?? null };
    const requests = Object.entries(this.requests).map(([side, one]) => `"${side}":${this.requestText(side, one)}`);
    return `{"requests":{${requests}},${JSON.stringify(update).slice(1)}`;
  }
}

const ANSWERS_A_WRITE = 4;
const tables = new Map();

const operations = {
  write({ table, lines }) {
    if (!tables.has(table)) tables.set(table, new Table());
    return tables.get(table).feed(lines);
  },
  drop({ table }) {
    tables.delete(table);
    return null;
  },
  generate({ format, seed }) {
    setFast(fastFormats.has(format));
    return sim.Teams.pack(sim.Teams.generate(format, { seed }));
  },
  // Some formats throw unless the battle generates their teams itself.
  starts({ format }) {
    const player = side => `>player ${side} ${JSON.stringify({ team: operations.generate({ format }) })}`;
    const sides = ['p1', 'p2', 'p3', 'p4'].slice(0, sim.Dex.formats.get(format).playerCount);
    try {
      return !!new Table().feed([`>start {"formatid":"${format}"}`, ...sides.map(player)]);
    } catch {
      return false;
    }
  },
  review({ format, task, lines, turn, count }) {
    setFast(fastFormats.has(format));
    return replaying[task](lines, turn, count);
  },
  fast: () => fastFormats.size > 0,
  dex: ({ format }) => describeDex(format),
  durations: ({ format, name }) => describeDurations(format, name),
  format: ({ format }) => describeFormat(format),
  formats: () => sim.Dex.formats.all().map(({ id }) => id),
  paste: ({ packed }) => sim.Teams.export(sim.Teams.unpack(packed)).replace(/ +$/gm, '').trim(),
  validate: ({ format, text }) => validateTeam(format, text),
};

function answer(line) {
  const { id, op, ...args } = JSON.parse(line);
  try {
    const result = operations[op](args);
    return `{"id":${id},"result":${op === 'write' ? result : JSON.stringify(result)}}\n`;
  } catch (error) {
    return JSON.stringify({ id, error: String(error.stack ?? error) }) + '\n';
  } finally {
    setFast(false);
  }
}

let unread = '';
process.stdin.setEncoding('utf8').on('data', chunk => {
  const lines = (unread + chunk).split('\n');
  unread = lines.pop();
  for (let start = 0; start < lines.length; start += ANSWERS_A_WRITE) {
    process.stdout.write(lines.slice(start, start + ANSWERS_A_WRITE).map(answer).join(''));
  }
});
// Explicit, or a pending timer would keep the process alive after its worker was killed.
process.stdin.on('end', () => process.exit(0));
process.stdout.on('error', () => process.exit(0));
