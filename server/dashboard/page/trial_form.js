// The form that describes one event. It fills itself with the model's features until it is used.

import {byId, inputById, make, onSubmit} from './dom.js';

const MOST_PREFILLED = 12;

// How the server names the match of a Rank's query against a feature.
const QUERY_MATCH = /^(.+) matches query$/;

/** @typedef {{name: HTMLInputElement, value: HTMLInputElement, edited: boolean}} Row */

/** @type {Row[]} */
let rows = [];
let used = false;

/** @type {Set<string>} The names that the model has learned as entries of `sparse`. */
let sparseNames = new Set();

/** What the form held when it was last submitted or filled, so that half-typed text is not sent. */
let entered = read();

function read() {
  return {
    pairs: rows.map((row) => [row.name.value, row.value.value]).filter(([name,
      value]) => name && value.trim()),
    query: inputById('query').value,
    context: inputById('context').value.split(',').map((name) => name.trim()),
  };
}

/**
 * @param {string} feature Empty for the user to name.
 * @param {string[]} choices The first is taken.
 */
function addRow(feature, choices) {
  const list = `choices-${rows.length}`;
  const name = make('input', {'aria-label': 'Feature', placeholder: 'name', value: feature});
  if (feature) Object.assign(name, {readOnly: true, tabIndex: -1, title: feature});
  const value = make('input',
    {'aria-label': feature || 'Value', placeholder: 'missing', value: choices[0] ?? '', list});
  const options =
    make('datalist', {id: list}, ...choices.map((choice) => make('option', {value: choice})));
  const row = {name, value, edited: false};
  value.addEventListener('input', () => row.edited = true);
  rows.push(row);
  byId('trial-rows').append(make('div', {}, name, value, options));
  return row;
}

/** @param {() => void} submitted */
export function startTrialForm(submitted) {
  const submit = () => {
    entered = read();
    submitted();
  };
  onSubmit('trial', submit);
  byId('trial').addEventListener('change', submit);
  byId('trial').addEventListener('focusin', () => used = rows.length > 0);
  byId('add-feature').addEventListener('click', () => addRow('', []).name.focus());
}

export function clearTrialForm() {
  rows = [];
  used = false;
  byId('trial-rows').replaceChildren();
  /** @type {HTMLFormElement} */ (byId('trial')).reset();
  byId('ranked').removeAttribute('open');
  entered = read();
}

/**
 * The names whose kinds `prefill` and `trialEvent` need.
 * @param {Influence[]} features
 */
export function namesToLookUp(features) {
  return [...new Set(
    [...features.map(({feature}) => feature), ...entered.pairs.map(([name]) => name)])];
}

/**
 * Adds rows for the most influential features that have none, each with its most usual value.
 * @param {Model} model
 * @param {Influence[]} features
 * @param {Map<string, string>} kinds
 */
export function prefill(model, features, kinds) {
  const known = (/** @type {string} */ name) => kinds.get(name) !== 'FEATURE_KIND_UNSPECIFIED';
  const matched = features.flatMap(({feature}) => feature.match(QUERY_MATCH)?.[1] ?? []);
  const sparse =
    features.filter(({feature, value}) => !value && !known(feature) && !QUERY_MATCH.test(feature));
  sparseNames = new Set(sparse.map(({feature}) => feature));
  if (used) return;

  const commonest = features.filter(({value}) => value).sort((a, b) => b.frequency - a.frequency);
  const valuesOf = (/** @type {string} */ name) =>
    commonest.filter(({feature}) => feature === name).map(({value}) => value);
  const price = model.config?.price_feature;
  const listed = features.map(({feature}) => feature);
  const names = new Set([
    ...price ? [price] : [],
    ...matched,
    ...listed.filter((name) => known(name) || sparseNames.has(name)),
  ]);
  if (matched.length > 0) {
    names.delete('query');
    inputById('query').value ||= matched.flatMap(valuesOf)[0] ?? '';
    byId('ranked').setAttribute('open', '');
  }
  for (const row of rows) names.delete(row.name.value);
  for (const name of [...names].slice(0, Math.max(0, MOST_PREFILLED - rows.length))) {
    const mean = features.find(({feature}) => feature === name)?.mean;
    const choices = mean === undefined ? valuesOf(name) : [String(Number(mean.toPrecision(4)))];
    addRow(name, sparseNames.has(name) ? ['1'] : choices);
  }
  entered = read();
}

/**
 * Gives a feature this value, unless the user has given it one.
 * @param {string} name
 * @param {string} value
 */
export function suggest(name, value) {
  const row = rows.find((row) => row.name.value === name);
  if (!row || row.edited || row.value === document.activeElement) return;
  row.value.value = value;
  entered.pairs = [...entered.pairs.filter(([other]) => other !== name), [name, value]];
}

/**
 * Text is a number if it reads as one, unless the feature is a category. A repeated name is a set.
 * @param {Map<string, string>} kinds
 * @returns {TrialEvent}
 */
export function trialEvent(kinds) {
  // With no prototype, any name is just a name.
  const [features, context, sparse] = [1, 2, 3].map(() => Object.create(null));
  for (const [name, text] of entered.pairs) {
    const isNumber = kinds.get(name) !== 'CATEGORY' && Number.isFinite(Number(text));
    const value = isNumber ? Number(text) : text;
    let group = entered.context.includes(name) ? context : features;
    if (sparseNames.has(name)) group = sparse;
    group[name] = name in group ? [group[name], value].flat() : value;
  }
  const event = {features, sparse, query: entered.query};
  return Object.keys(context).length > 0 ? {...event, context} : event;
}
