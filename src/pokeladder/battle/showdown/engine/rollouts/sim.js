// The pinned simulator, for a script run as: SCRIPT ENGINE_FOLDER [FORMAT...]
// The formats named get the faster dispatch.
'use strict';

const path = require('node:path');
const { overlay } = require('../overlay.js');

const sim = require(path.join(process.argv[2], 'node_modules', 'pokemon-showdown', 'dist', 'sim'));
const fastFormats = new Set(process.argv.slice(3));
if (fastFormats.size) { for (const part of ['../dispatch.js', '../lookups.js']) require(part)(sim); }

/** The caller's mistake, in words that are shown to them. */
class Refusal extends Error {}

const { Battle, Dex, Teams, TeamValidator, toID } = sim;
const enterFormat = format => {
  overlay.enabled = fastFormats.has(format);
};
module.exports = { Battle, Dex, Teams, TeamValidator, toID, Refusal, enterFormat };
