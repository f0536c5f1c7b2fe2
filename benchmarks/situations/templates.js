// The recipes for situations. A template gives the roles on each side, and a role may have:
//   speed, type, ability, item, tera   what its Pokémon must be or hold
//   right, wrong    a move that every accepted play must use, and one that none may
//   opening         the move that it makes in turn 1
//   closing         the move that it makes in the turn before the position
//   knows           another move that it has
//   attacks, idle   a test for its other attacks, and the share of its other moves that are no attack
//   moves           how many moves it has
//   frail, falls    it has no training in HP; it faints before the position
// The win takes one turn, unless the template's `turns` is 2.
'use strict';

const FIRST = 'quickattack aquajet machpunch bulletpunch iceshard shadowsneak vacuumwave accelerock jetpunch';
const strong = move => move.basePower >= 80;
const weak = move => move.basePower <= 65;
const own = (move, species) => species.types.includes(move.type) && strong(move);
const typed = type => move => move.type === type && strong(move);
const aimed = move => ['normal', 'any'].includes(move.target);
const aimedStrong = move => aimed(move) && strong(move);
const spread = move => move.target.startsWith('allAdjacent') && strong(move);
const physical = move => move.category === 'Physical' && strong(move);
const special = move => move.category === 'Special' && strong(move);

const fast = role => ({ speed: 'fast', ...role });
const slow = role => ({ speed: 'slow', ...role });
const fallen = { falls: true, moves: 1, attacks: aimed };
// One whose other moves are unlikely to win as well.
const sure = { idle: 0.6 };
// A partner that cannot win alone.
const helper = { idle: 1, moves: 2, frail: true };

// Behind a guard that can be kept up, even a wasted turn would not lose. So it has none to waste.
const unaimed = {
  knows: 'hypervoice dazzlinggleam',
  attacks: move => move.target === 'allAdjacentFoes',
  moves: 2,
  idle: 0,
};

// A foe that can pick off either of ours, and one that is just faster than `sluggish`.
const hunter = { attacks: aimedStrong, idle: 1 };
const rival = { speed: 'middle', ...hunter };
const sluggish = { speed: 'sluggish', right: aimedStrong, ...sure };

const singles = (lesson, mine, theirs) => ({ lesson, own: [mine], foe: [theirs] });
const doubles = (lesson, mine, theirs) => ({
  lesson,
  own: mine,
  foe: theirs.length > 1 ? theirs : [...theirs, fallen],
});
const immune = (attack, foe) => [fast({ right: strong, wrong: typed(attack), ...sure }), slow(foe)];

/** By category and split. A list of templates under one name is drawn from in turn. */
module.exports = {
  priority: {
    development: {
      // After neurogabo's.
      'pikachu-mewtwo': {
        lesson: 'Quick Attack goes first even against +6 Speed, and 1 HP is all that it needs to take.',
        scripted: {
          format: 'gen9anythinggoes',
          seed: '1,2,3,4',
          teams: [
            'Pikachu||FocusSash|LightningRod|Thunderbolt,Endeavor,QuickAttack,NastyPlot|Naive|,252,,4,,252|M||||,,,,,Electric',
            'Mewtwo|||Unnerve|Psystrike,Agility,AuraSphere,IceBeam|Timid|,,,252,4,252|||||,,,,,Psychic',
          ],
          history: [['team 1', 'team 1'], ...Array(3).fill(['move 4', 'move 2']), ['move 2', 'move 1']],
          side: 'p1',
        },
      },
      'strike-first': singles(
        'The foe is faster, but a priority move goes first and does enough.',
        slow({ right: FIRST, wrong: own }),
        fast({}),
      ),
      'no-hurry': singles(
        'You are faster already, and the priority move is too weak to finish.',
        fast({ right: own, wrong: FIRST, ...sure }),
        slow({}),
      ),
      'moves-last': singles(
        'A move with negative priority goes last, however fast its user.',
        fast({ right: () => true, wrong: 'avalanche focuspunch dragontail', ...sure }),
        slow({}),
      ),
    },
    held_out: {
      'answer-in-kind': singles(
        "The foe's priority move would go before an ordinary one. Within a priority bracket, Speed decides.",
        fast({ right: FIRST, wrong: own }),
        slow({ knows: FIRST, moves: 2, idle: 0 }),
      ),
      'psychic-terrain': singles(
        'Psychic Terrain stops priority moves aimed at a grounded foe.',
        fast({ right: own, wrong: `${FIRST} extremespeed suckerpunch`, ...sure }),
        slow({ opening: 'psychicterrain' }),
      ),
      'first-strike-in-doubles': doubles(
        'The foe would knock out your only attacker before it moved, were it not for priority.',
        [slow({ right: FIRST, wrong: aimedStrong, moves: 3 }), helper],
        [fast(hunter)],
      ),
    },
  },

  protection: {
    development: {
      'let-poison-finish': singles(
        'Behind Protect, the poison finishes the foe at the end of the turn.',
        slow({ right: 'protect', opening: 'toxic', wrong: own }),
        fast({ idle: 0 }),
      ),
      'no-time-to-hide': singles(
        'Protect does not stop poison, which would finish you first.',
        fast({ right: own, wrong: 'protect', ...sure }),
        slow({ opening: 'toxic' }),
      ),
      'wide-guard': doubles(
        'Wide Guard shields both from a spread move, and so the partner lives to attack.',
        [slow({ right: 'wideguard', ...helper, moves: 4 }), slow(unaimed)],
        [fast({ attacks: spread, idle: 1 })],
      ),
    },
    held_out: {
      'quick-guard': doubles(
        "Quick Guard stops the foe's priority move, and the partner then moves first.",
        [slow({ right: 'quickguard', ...helper, moves: 4 }), fast(unaimed)],
        [slow({ knows: FIRST, attacks: aimed })],
      ),
      'spiky-shield': singles(
        'This shield hurts whoever touches it, and every attack that the foe has makes contact.',
        slow({ right: 'spikyshield', wrong: own }),
        fast({ attacks: move => move.flags.contact, idle: 0 }),
      ),
      'guard-is-no-use': doubles(
        "Wide Guard stops only spread moves, and the foe has none. The guard's own attack is needed.",
        [slow({ right: FIRST, wrong: 'wideguard', moves: 3 }), helper],
        [fast(hunter)],
      ),
    },
  },

  speed: {
    development: {
      'fast-in-trick-room': singles(
        'In Trick Room the slower moves first, but priority still comes before that.',
        fast({ right: FIRST, wrong: own }),
        slow({ opening: 'trickroom', idle: 0 }),
      ),
      'boosted-speed': singles(
        'After a boost to your Speed you move first, and can afford the strong attack.',
        { speed: 'brisk', opening: 'agility rockpolish', right: own, wrong: FIRST, ...sure },
        fast({}),
      ),
      'tailwind-at-once': doubles(
        'Speed is worked out again after each move, so Tailwind helps the partner in the same turn.',
        [{ ability: 'prankster', right: 'tailwind', ...helper }, sluggish],
        [rival],
      ),
    },
    held_out: {
      'slow-in-trick-room': singles(
        'In Trick Room you move first, and can afford the strong attack.',
        slow({ right: own, wrong: FIRST, ...sure }),
        fast({ opening: 'trickroom' }),
      ),
      'outlast-tailwind': {
        turns: 2,
        ...singles(
          "The foe's Tailwind ends with this turn. Wait it out, and you are the faster again.",
          fast({ right: 'protect', wrong: own }),
          { speed: 'middle', opening: 'tailwind', attacks: strong, moves: 3, idle: 0 },
        ),
      },
      'foe-sped-up': singles(
        'The foe has raised its Speed past yours, but priority still goes first.',
        fast({ right: FIRST, wrong: own, idle: 0 }),
        { speed: 'middle', opening: 'agility rockpolish', idle: 0 },
      ),
      'outlast-trick-room': {
        ...singles(
          'Trick Room ends with this turn. Wait it out, and you are the faster again.',
          fast({ right: 'protect', wrong: own, idle: 0.4 }),
          slow({ opening: 'trickroom', attacks: strong, moves: 3, idle: 0 }),
        ),
        turns: 2,
      },
      'slow-it-down': doubles(
        'Lowering the Speed of the foe lets the partner move before it, in the same turn.',
        [fast({ right: 'scaryface cottonspore', ...helper }), sluggish],
        [rival],
      ),
    },
  },

  weather: {
    development: {
      'thunder-in-rain': singles(
        'In rain Thunder and Hurricane cannot miss.',
        fast({ right: 'thunder hurricane', wrong: weak, ...sure }),
        slow({ opening: 'raindance' }),
      ),
      'solar-beam-in-rain': singles(
        'Without sun, Solar Beam spends a turn charging.',
        fast({ right: () => true, wrong: 'solarbeam solarblade', ...sure }),
        slow({ opening: 'raindance' }),
      ),
      'let-sand-finish': singles(
        'Behind Protect, the sandstorm finishes the foe and leaves you alone.',
        slow({ type: 'Rock Ground Steel', opening: 'sandstorm', right: 'protect', wrong: own }),
        fast({ idle: 0 }),
      ),
      'blizzard-in-snow': doubles(
        'In snow Blizzard cannot miss, and it hits both foes.',
        [fast({ right: 'blizzard', wrong: 'icebeam', moves: 3, idle: 1 }), fallen],
        [slow({ opening: 'snowscape', attacks: aimed }), slow({ attacks: aimed, idle: 1 })],
      ),
    },
    held_out: {
      'solar-beam-in-sun': singles(
        'In sun Solar Beam needs no turn to charge.',
        fast({ right: 'solarbeam solarblade', wrong: weak, ...sure }),
        slow({ opening: 'sunnyday' }),
      ),
      'weather-runner': singles(
        "The weather doubles the foe's Speed, so only priority goes first.",
        fast({ right: FIRST, wrong: own }),
        { speed: 'middle', ability: 'swiftswim', opening: 'raindance', idle: 0 },
      ),
      'call-the-weather': doubles(
        "Sun doubles the partner's Speed at once, and it moves before the foe.",
        [
          { ability: 'prankster', right: 'sunnyday', ...helper },
          { ...sluggish, ability: 'chlorophyll' },
        ],
        [rival],
      ),
    },
  },

  immunities: {
    development: {
      'immune-type': [
        ['Ground', 'Flying'],
        ['Electric', 'Ground'],
        ['Normal', 'Ghost'],
        ['Psychic', 'Dark'],
        ['Dragon', 'Fairy'],
        ['Poison', 'Steel'],
      ].map(([attack, type]) =>
        singles("The foe's type is immune to one of your attacks.", ...immune(attack, { type }))
      ),
      'which-priority-move': singles(
        'Only priority goes first, and a Ghost is immune to Normal and Fighting moves.',
        slow({ right: 'aquajet bulletpunch iceshard shadowsneak', wrong: 'quickattack machpunch vacuumwave', idle: 0 }),
        fast({ type: 'Ghost' }),
      ),
      scrappy: singles(
        'With Scrappy, Normal and Fighting moves hit a Ghost.',
        { ability: 'scrappy', right: move => ['Normal', 'Fighting'].includes(move.type) && strong(move), ...sure },
        slow({ type: 'Ghost' }),
      ),
      'the-right-target': {
        ...doubles(
          'Only one foe can hurt you, and it is immune to one of your attacks.',
          [fast({ right: aimedStrong, wrong: 'earthpower', moves: 3, idle: 1 }), fallen],
          [slow({ type: 'Flying', ...hunter }), slow(helper)],
        ),
        turns: 2,
      },
    },
    held_out: {
      'immune-ability': [
        ['Ground', 'levitate'],
        ['Fire', 'flashfire'],
        ['Water', 'waterabsorb'],
        ['Electric', 'voltabsorb'],
        ['Grass', 'sapsipper'],
      ].map(([attack, ability]) =>
        singles("The foe's ability makes it immune to one of your attacks.", ...immune(attack, { ability }))
      ),
      'soundproof-bulletproof': [
        ['hypervoice boomburst bugbuzz', 'soundproof'],
        ['shadowball aurasphere energyball sludgebomb', 'bulletproof'],
      ].map(([wrong, ability]) =>
        singles(
          "The foe's ability stops a whole family of moves.",
          fast({ right: () => true, wrong, ...sure }),
          slow({ ability }),
        )
      ),
      'the-right-spread-move': doubles(
        'Both foes must fall at once, and one is out of the reach of Earthquake.',
        [fast({ right: 'hypervoice dazzlinggleam surf', wrong: 'earthquake', moves: 4, attacks: aimed }), fallen],
        [slow({ type: 'Flying', attacks: aimed, idle: 1 }), slow({ attacks: aimed, idle: 1 })],
      ),
    },
  },

  status: {
    development: {
      'paralysed-foe': singles(
        'Paralysis halves Speed, so you move first and can afford the strong attack.',
        { speed: 'brisk', opening: 'thunderwave glare stunspore', right: own, wrong: FIRST, ...sure },
        fast({}),
      ),
      'let-the-burn-finish': singles(
        'Behind Protect, the burn finishes the foe at the end of the turn.',
        slow({ right: 'protect', opening: 'willowisp', wrong: own, idle: 0 }),
        fast({ idle: 0 }),
      ),
      facade: singles(
        "A burn halves physical damage, but not Facade's, whose power doubles.",
        fast({ right: 'facade', wrong: physical, attacks: physical, ...sure }),
        slow({ opening: 'willowisp' }),
      ),
    },
    held_out: {
      hex: singles(
        'Hex and Venoshock double in power against a poisoned foe.',
        fast({ opening: 'toxic', right: 'hex venoshock', wrong: strong, ...sure }),
        slow({}),
      ),
      'burned-attacker': singles(
        'A burn halves the damage of physical moves, and leaves special ones alone.',
        fast({ right: special, wrong: physical, ...sure }),
        slow({ opening: 'willowisp' }),
      ),
    },
  },

  redirection: {
    development: {
      'follow-me': doubles(
        "Follow Me draws the foe's attack, and the partner lives to finish it.",
        [{ right: 'followme', ...helper }, slow({ right: aimedStrong, ...sure })],
        [fast(hunter)],
      ),
      'spread-past-follow-me': doubles(
        'The foe can redirect an attack that has one target, but not one that hits both.',
        [fast({ right: spread, wrong: aimedStrong, moves: 4, attacks: aimed }), fallen],
        [slow({ knows: 'followme ragepowder', attacks: aimed }), slow({ attacks: aimed, idle: 1 })],
      ),
      'partners-lightning-rod': doubles(
        "Your partner's Lightning Rod draws your own Electric move too.",
        [
          fast({ right: aimed, wrong: 'thunderbolt wildcharge', moves: 3, idle: 1 }),
          { ability: 'lightningrod', ...helper },
        ],
        [slow({ attacks: spread, idle: 1 })],
      ),
    },
    held_out: {
      'storm-drain': {
        ...doubles(
          "A foe's Storm Drain draws in a Water move, whichever foe it was aimed at.",
          [fast({ right: aimedStrong, wrong: 'liquidation aquacutter waterpulse', moves: 3, idle: 1 }), fallen],
          [slow(hunter), { ability: 'stormdrain', ...helper }],
        ),
        turns: 2,
      },
      'rage-powder': doubles(
        "Rage Powder draws the foe's priority move, and the partner then moves first.",
        [{ right: 'ragepowder', ...helper }, fast({ right: aimedStrong, ...sure })],
        [slow({ knows: FIRST, attacks: aimed })],
      ),
      'nothing-to-draw': doubles(
        'The foe has only spread moves, which nothing redirects. Attack first instead.',
        [fast({ right: aimed, wrong: 'followme ragepowder', moves: 3, idle: 1 }), helper],
        [slow({ attacks: spread, idle: 1 })],
      ),
    },
  },

  'earlier-turns': {
    development: {
      'protected-last-turn': singles(
        'You protected last turn, so Protect would most likely fail now.',
        slow({ right: FIRST, wrong: 'protect', closing: 'protect', opening: 'toxic' }),
        fast({ idle: 0 }),
      ),
      'changed-its-type': [
        ['Ground', 'Flying'],
        ['Normal', 'Ghost'],
        ['Electric', 'Ground'],
      ].map(([attack, tera]) =>
        singles(
          'The foe has Terastallized, and its new type is immune to one of your attacks.',
          ...immune(attack, { tera }),
        )
      ),
      'in-the-air': {
        ...singles(
          'The foe is out of reach and strikes this turn. Protect, and finish it once it has landed.',
          fast({ right: 'protect', wrong: own, idle: 0 }),
          slow({ closing: 'fly', moves: 3, idle: 0 }),
        ),
        turns: 2,
      },
      'must-recharge': singles(
        'The foe must recharge, so the slow, strong attack lands.',
        slow({ right: own, wrong: FIRST, ...sure }),
        fast({ closing: 'hyperbeam gigaimpact', moves: 3, idle: 0 }),
      ),
    },
    held_out: {
      'first-turn-only': singles(
        'Fake Out and First Impression work only in the first turn on the field.',
        fast({ right: () => true, wrong: 'fakeout firstimpression', ...sure }),
        slow({}),
      ),
      underground: singles(
        'The foe went underground last turn, where only Earthquake reaches it.',
        fast({ right: 'earthquake', wrong: own }),
        slow({ closing: 'dig' }),
      ),
      'behind-a-substitute': singles(
        'The foe is behind a Substitute, which a sound move passes through.',
        fast({ right: 'hypervoice boomburst bugbuzz', wrong: own }),
        slow({ closing: 'substitute', idle: 0 }),
      ),
    },
  },
};
