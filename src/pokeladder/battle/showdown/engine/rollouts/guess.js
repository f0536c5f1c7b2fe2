// Guesses the foe's team from what a view has been shown of it.
'use strict';

const { draftsOf, outOfBattle } = require('./drafts.js');
const { rulebookOf } = require('./legal.js');
const { Dex, Refusal, Teams, toID } = require('./sim.js');

const ANNOUNCED_ON_ENTRY = new Set([
  'intimidate',
  'pressure',
  'moldbreaker',
  'teravolt',
  'turboblaze',
  'unnerve',
  'airlock',
  'cloudnine',
  'download',
  'drizzle',
  'drought',
  'sandstream',
  'snowwarning',
  'electricsurge',
  'grassysurge',
  'mistysurge',
  'psychicsurge',
  'trace',
  'supersweetsyrup',
  'comatose',
]);
const UNHURT_BY_LIFE_ORB = ['sheerforce', 'magicguard'];
// Of those on a built team that could hold a Mega Stone, the share that are taken to.
const MEGA_SHARE = 0.8;
const STRANGERS_TRIED = 50;
const USUAL_HIDDEN_POWERS = ['hiddenpowerice', 'hiddenpowergrass', 'hiddenpowerfire'];

const foeOf = view => view.sides[view.request.side.id === 'p1' ? 1 : 0];

/** How many of the things seen speak against this draft. */
function doubts(draft, seen, mightHaveMegaEvolved) {
  const [item, ability] = [toID(draft.item), toID(draft.ability)];
  const hidesOrb = item === 'lifeorb' && UNHURT_BY_LIFE_ORB.includes(ability);
  return (
    seen.moves.filter(id => !draft.moves.includes(id)).length +
    (seen.first_item !== null
      ? 2 * (item !== toID(seen.first_item))
      : 3 * (seen.not_items.includes(item) && !hidesOrb)) +
    (seen.first_ability ? ability !== toID(seen.first_ability) : !!seen.name && ANNOUNCED_ON_ENTRY.has(ability)) +
    !!(seen.tera_type && draft.teraType !== seen.tera_type) +
    2 * !!(draft.isMega && mightHaveMegaEvolved && seen.first_item === null)
  );
}

class Guesser {
  constructor(view, dice) {
    this.format = Dex.formats.get(view.format);
    this.dex = Dex.forFormat(this.format);
    this.drafts = draftsOf(this.format);
    this.rulebook = this.format.team ? null : rulebookOf(this.format);
    this.isPreview = view.phase === 'preview';
    this.foe = foeOf(view);
    this.dice = dice;
    this.sightings = this.withoutTwins(this.foe.team);
    this.takenItems = new Set(this.sightings.map(seen => toID(seen?.first_item)));
  }

  family(name) {
    return this.dex.species.get(name).baseSpecies;
  }

  /** Of two on the field with one name, the later is taken for the Illusion. */
  withoutTwins(team) {
    const twin = team.find((seen, index) => seen.name && team.findIndex(({ name }) => name === seen.name) < index);
    if (!twin) return team;
    const real = team.find(seen => this.dex.species.get(seen.species).abilities[0] === 'Illusion');
    const unknown = { moves: [], first_item: null, first_ability: null, item: null, tera_type: null, gender: '' };
    const unmasked = { ...twin, ...unknown, species: real?.species ?? 'Zoroark', name: real?.name ?? 'Zoroark' };
    return team.map(seen => (seen === twin ? unmasked : seen === real ? null : seen));
  }

  likeliestDraft(seen) {
    const passedItUp = !this.foe.gimmicks_used.includes('mega') && Object.keys(seen.pp_spent).length > 0;
    const drafts = this.drafts.of(seen.species);
    const counts = drafts.map(draft => doubts(draft, seen, passedItUp));
    const fewest = Math.min(...counts);
    const likeliest = drafts.filter((_, index) => counts[index] === fewest);
    const isMega = this.dice.fraction() < MEGA_SHARE;
    const preferred = this.rulebook ? likeliest.filter(draft => !!draft.isMega === isMega) : [];
    return this.dice.pick(preferred.length ? preferred : likeliest);
  }

  /** The log never names a Hidden Power's type, so in the old generations it takes a draft's. */
  withHiddenPower(seen) {
    if (this.dex.gen > 4 || !seen.moves.includes('hiddenpower')) return seen;
    const typed = this.drafts.of(seen.species).flatMap(({ moves }) => moves.filter(id => id.startsWith('hiddenpower')));
    const guess = this.dice.pick(typed.length ? typed : USUAL_HIDDEN_POWERS);
    return { ...seen, moves: seen.moves.map(id => (id === 'hiddenpower' ? guess : id)) };
  }

  setOf(sighting) {
    const { dex } = this;
    const seen = this.withHiddenPower(sighting);
    const draft = this.likeliestDraft(seen);
    const shown = dex.species.get(seen.species.endsWith('-*') ? draft.species : seen.species);
    const species = outOfBattle(dex, shown);
    const hasIt = forme => Object.values(dex.species.get(forme).abilities).includes(seen.first_ability);
    // It may have been shown by a forme that lasts only for the battle.
    const isOwnAbility = hasIt(species) || !dex.species.get(species.baseSpecies).otherFormes?.some(hasIt);
    const needed = shown.battleOnly || !seen.species.endsWith('-*') ? shown.requiredItem : undefined;
    const known = {
      moves: seen.moves.slice(-4),
      item: seen.first_item ?? needed ?? null,
      ability: isOwnAbility ? seen.first_ability : null,
      nature: seen.nature,
    };
    // A move that was shown most likely stands in place of one like it.
    const kind = id => (dex.moves.get(id).category === 'Status' ? '' : dex.moves.get(id).type);
    const replaced = new Set(known.moves.filter(id => !draft.moves.includes(id)).map(kind));
    const others = [...draft.moves].sort((one, other) => replaced.has(kind(one)) - replaced.has(kind(other)));
    const isRuledOut = seen.not_items.includes(toID(draft.item)) && toID(draft.item) !== 'lifeorb';
    const set = {
      name: seen.name ?? species.baseSpecies,
      species: species.name,
      level: seen.level,
      gender: seen.gender || species.gender || '',
      item: known.item ?? (isRuledOut ? '' : draft.item),
      ability: known.ability || draft.ability,
      moves: [...new Set([...known.moves, ...others])],
      teraType: seen.tera_type ?? species.requiredTeraType ?? species.forceTeraType ?? draft.teraType,
    };
    if (!this.rulebook)
      return { ...set, moves: set.moves.slice(0, 4), evs: draft.evs, ivs: draft.ivs, nature: draft.nature };
    const ruledOut = seen.not_items.filter(id => id !== 'lifeorb' || !UNHURT_BY_LIFE_ORB.includes(toID(set.ability)));
    const settled = this.rulebook.settle(set, known, { taken: this.takenItems, ruledOut }, this.dice);
    this.takenItems.add(toID(settled.item));
    return settled;
  }

  stranger(sets) {
    let set;
    for (let tries = 0; tries < STRANGERS_TRIED; tries++) {
      const { name, species, level, item, ability, moves, teraType, evs, ivs, nature } = this.drafts.stranger(
        this.dice,
      );
      set = { name, species, level, item, ability, moves: moves.map(toID), teraType, evs, ivs, nature };
      if (sets.some(other => this.family(other.species) === this.family(species))) continue;
      if (!this.rulebook) break;
      const known = { moves: [], item: null };
      set = this.rulebook.settle(
        { ...set, level: sets[0].level },
        known,
        { taken: this.takenItems, ruledOut: [] },
        this.dice,
      );
      if (this.rulebook.allows(set)) break;
    }
    this.takenItems.add(toID(set.item));
    return set;
  }

  guessedMembers() {
    const members = this.sightings.filter(Boolean).map(seen => ({ seen, set: this.setOf(seen) }));
    while (members.length < this.foe.size) members.push({ set: this.stranger(members.map(({ set }) => set)) });
    return members;
  }

  givenMembers(paste) {
    const sets = Teams.import(paste.replace(/^\uFEFF/, '')) ?? [];
    for (const set of sets) this.checkGiven(set);
    if (sets.length < this.foe.size) {
      throw new Refusal(
        `A team in foe_teams has ${sets.length} Pokémon that can be read, and the foe has ${this.foe.size}.`,
      );
    }
    const members = sets.map(set => ({ set }));
    for (const seen of this.sightings.filter(Boolean)) {
      const free = members.filter(
        member => !member.seen && this.family(member.set.species) === this.family(seen.species),
      );
      const member = free.find(({ set }) => set.species === seen.species) ?? free[0];
      if (member) {
        member.seen = seen;
        Object.assign(member.set, {
          name: seen.name ?? member.set.name,
          level: seen.level,
          gender: seen.gender || member.set.gender,
        });
      } else if (seen.name) {
        throw new Refusal(`A team in foe_teams lacks ${seen.species}, which the foe has sent out.`);
      }
    }
    return members;
  }

  checkGiven(set) {
    const { dex } = this;
    const named = [dex.species.get(set.species), ...set.moves.map(move => dex.moves.get(move))];
    if (set.item) named.push(dex.items.get(set.item));
    if (set.ability) named.push(dex.abilities.get(set.ability));
    const unknown = named.find(entry => !entry.exists);
    if (unknown) throw new Refusal(`A team in foe_teams names "${unknown.name}", which the simulator does not know.`);
    if (!set.moves.length) throw new Refusal(`In a team in foe_teams, ${set.species} has no moves.`);
    // The simulator would let an ability work even before there were any.
    set.ability = dex.gen < 3 ? 'No Ability' : set.ability || named[0].abilities[0];
  }

  /** Those on the field first. At preview it has yet to pick, and they are all there. */
  brought(members) {
    if (this.isPreview) return members;
    const active = this.foe.active.map(({ index }) => members.find(({ seen }) => seen === this.sightings[index]));
    const unseen = members.filter(({ seen }) => !seen?.name);
    const picked = this.dice.shuffled(unseen).slice(0, Math.max(0, this.foe.size - members.length + unseen.length));
    const isBenched = member => !active.includes(member) && (member.seen?.name || picked.includes(member));
    return [...active, ...members.filter(isBenched)];
  }
}

/** `team` is its sets, and `brought` those in the battle, as {set, seen}. */
function guessFoe(view, dice, paste) {
  const guesser = new Guesser(view, dice);
  const members = paste === undefined ? guesser.guessedMembers() : guesser.givenMembers(paste);
  return { team: members.map(({ set }) => set), brought: guesser.brought(members) };
}

module.exports = { guessFoe };
