// Plays rollouts, and speaks JSON lines on stdin and stdout: {op, ...arguments} in, and {result},
// {refusal} or {error} out. An answer depends on its question alone.
'use strict';

const readline = require('node:readline');
const { Rehearsal } = require('./rehearsal.js');
const { Dex, Refusal, enterFormat } = require('./sim.js');
const { describeDex, describeFormat } = require('../data.js')({ Dex });

const POSITIONS_KEPT = 8;
const rehearsals = new Map();

// Stdout carries the protocol and nothing else.
console.log = console.error;

function rehearsalOf(position) {
  const key = JSON.stringify(position);
  enterFormat(position.view.format);
  const rehearsal = rehearsals.get(key) ?? new Rehearsal(position);
  rehearsals.delete(key);
  rehearsals.set(key, rehearsal);
  if (rehearsals.size > POSITIONS_KEPT) rehearsals.delete(rehearsals.keys().next().value);
  return rehearsal;
}

function play({ position, actions, numbers, turns }, isTold) {
  const rehearsal = rehearsalOf(position);
  return actions.map(action => numbers.map(number => rehearsal.rollout(action, number, turns, isTold)));
}

const operations = {
  dex({ format }) {
    if (!describeFormat(format)) throw new Refusal(`The simulator has no format "${format}".`);
    return describeDex(format);
  },
  guess: ({ position }) => rehearsalOf(position).guesses(),
  tell: question => play(question, true),
  value: question => play(question, false),
};

function answer(line) {
  const { op, ...question } = JSON.parse(line);
  try {
    return { result: operations[op](question) };
  } catch (error) {
    rehearsals.clear();
    return error instanceof Refusal ? { refusal: error.message } : { error: String(error.stack ?? error) };
  }
}

readline
  .createInterface({ input: process.stdin })
  .on('line', line => process.stdout.write(`${JSON.stringify(answer(line))}\n`))
  .on('close', () => process.exit(0));
process.stdout.on('error', () => process.exit(0));
