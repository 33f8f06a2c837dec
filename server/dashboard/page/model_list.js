// The list of models. It knows all their names, but shows, and asks the state of, only a few.

import {call} from './api.js';
import {isConnectionFailure} from './connection.js';
import {byId, fill, inputById, make, show} from './dom.js';
import {count} from './format.js';
import {modelBadge} from './widgets.js';

const MOST_SHOWN = 20;
const FEWEST_TO_FILTER = 8;

/** @type {Model[]} Those that have learned something come first. */
let models = [];

/** @type {Map<string, string>} By the model's name. */
const states = new Map();

/** The model in the address. If there is none, refreshModels puts its first there. */
export const chosenName = () => location.hash.slice(1);

function matching() {
  const wanted = inputById('model-filter').value.trim().toLowerCase();
  return models.filter((model) => model.name.toLowerCase().includes(wanted));
}

export function drawModelList() {
  const found = matching();
  fill(byId('models'), ...found.slice(0, MOST_SHOWN).map((model) => {
    const current = model.name === chosenName() ? 'page' : 'false';
    return make('li', {},
      make('a', {href: `#${model.name}`, 'aria-current': current}, make('span', {}, model.name),
        modelBadge(model, states.get(model.name))));
  }));
  if (models.length >= FEWEST_TO_FILTER) show('model-filter', true);
  let note = found.length === 0 && models.length > 0 ? 'No name contains that.' : '';
  if (found.length > MOST_SHOWN)
    note = `${MOST_SHOWN} of ${count(found.length)}. Type to find others.`;
  fill(byId('models-note'), note);
}

/**
 * Takes fresher news of one model than the list's own.
 * @param {Model} model
 * @param {string} state
 */
export function noteModel(model, state) {
  const index = models.findIndex(({name}) => name === model.name);
  if (index >= 0) models[index] = model;
  states.set(model.name, state);
  drawModelList();
}

export async function refreshModels() {
  /** @type {Model[]} */
  const all = [];
  let page_token = '';
  do {
    const page = await call('ListModels', {page_token});
    all.push(...page.models);
    page_token = page.next_page_token;
  } while (page_token);
  models = all.sort((a, b) => Number(a.version === '0') - Number(b.version === '0'));
  if (!chosenName()) location.replace(`#${models[0].name}`);
  drawModelList();
}

/** @param {() => boolean} outdated */
export async function refreshStates(outdated) {
  for (const {name, version, problem} of matching().slice(0, MOST_SHOWN)) {
    if (outdated()) return;
    if (version === '0' || problem) continue;
    try {
      states.set(name, (await call('GetConvergence', {model: name})).state);
    } catch (error) {
      if (isConnectionFailure(error)) throw error;
      states.delete(name);  // It was deleted, or found damaged, after it was listed.
    }
    drawModelList();
  }
}
