// Small parts that several panels use.

import {make} from './dom.js';
import {signed} from './format.js';

/** @type {Record<string, [string, string]>} The label and tone of each state and verdict. */
const STATES = {
  WARMING_UP: ['Warming up', 'quiet'],
  IMPROVING: ['Improving', 'active'],
  CONVERGED: ['Converged', 'good'],
  NO_SIGNAL: ['No signal', 'warning'],
  DIVERGING: ['Diverging', 'bad'],
  DRIFT: ['Drift', 'warning'],
  STALLED: ['Stalled', 'bad'],
  TOO_CLOSE_TO_TELL: ['Too close to tell', 'quiet'],
  SHADOW_IS_BETTER: ['Better', 'good'],
  SHADOW_IS_WORSE: ['Worse', 'bad'],
};

/**
 * @param {string} label
 * @param {string} tone
 */
export const badge = (label, tone) => make('span', {class: `badge ${tone}`}, label);

/** @param {string} state A Convergence.State or a Comparison.Verdict. */
export const stateBadge = (state) => badge(...STATES[state] ?? [state, 'quiet']);

/**
 * @param {Model} model
 * @param {string} [state] If it is known.
 */
export function modelBadge(model, state) {
  if (model.problem) return badge('Problem', 'bad');
  if (model.version === '0') return badge('No data', 'quiet');
  return state ? stateBadge(state) : '';
}

/**
 * A figure, for a description list.
 * @param {string} name
 * @param {string|Node} value
 * @param {string} [meaning]
 */
export function figure(name, value, meaning) {
  return make('div', {}, make('dt', {}, name), make('dd', {class: 'large'}, value),
    meaning ? make('dd', {class: 'hint'}, meaning) : '');
}

/**
 * List items with a bar for each effect, to the right for yes and to the left for no.
 * @param {Effect[]} effects
 */
export function effectBars(effects) {
  const largest = Math.max(...effects.map((effect) => Math.abs(effect.log_odds))) || 1;
  return effects.map(({feature, value, log_odds, unknown}) => {
    const bar = make('span', {class: log_odds < 0 ? 'against' : 'for'});
    bar.style.width = `${(50 * Math.abs(log_odds) / largest).toFixed(1)}%`;
    // Each is isolated, so that right-to-left text cannot reorder its neighbours.
    const name = value ? [make('bdi', {class: 'hint'}, feature), ' ', make('bdi', {}, value)] :
                         [make('bdi', {}, feature)];
    return make('li', {}, make('span', {}, ...name), make('span', {class: 'track'}, bar),
      unknown ? make('span', {class: 'hint'}, 'new') : make('span', {}, signed(log_odds)));
  });
}
