// Answers one JSON line with another: {templates}, {mine: NAME, count, games} or {prove: SITUATION}.
// main.js ENGINE_FOLDER [fast]: without `fast`, on the unmodified simulator.
'use strict';

const readline = require('node:readline');
const { enterFormat } = require('../../src/pokeladder/battle/showdown/engine/rollouts/sim.js');
const { replayed } = require('./game.js');
const { mine } = require('./miner.js');
const { Prover } = require('./prover.js');

enterFormat('fast');

const templates = Object.entries(require('./templates.js')).flatMap(([category, splits]) =>
  Object.entries(splits).flatMap(([split, named]) =>
    Object.entries(named).map(([template, recipe]) => ({ template, category, split, variants: [recipe].flat() }))
  )
);

const prove = position => new Prover(replayed(position), position.side === 'p1' ? 0 : 1).prove();

function answer(question) {
  if (question.templates) return templates.map(({ variants, ...about }) => ({ ...about, lesson: variants[0].lesson }));
  if (question.prove) return prove(question.prove);
  const { variants } = templates.find(({ template }) => template === question.mine);
  const { scripted } = variants[0];
  if (scripted) return [{ ...scripted, proof: prove(scripted) }];
  return mine(question.mine, variants, question.count, question.games);
}

readline
  .createInterface({ input: process.stdin })
  .on('line', line => console.log(JSON.stringify(answer(JSON.parse(line)))));
