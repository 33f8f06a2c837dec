// One prediction, and what each feature adds to it.

import {byId, fill, make} from './dom.js';
import {percent} from './format.js';
import {effectBars} from './widgets.js';

const MOST_SHOWN = 8;

/** @param {Explanation|string} explanation Or why there is none. */
export function drawExplanation(explanation) {
  if (typeof explanation === 'string') {
    fill(byId('explanation'), make('p', {class: 'error', role: 'alert'}, explanation));
    return;
  }
  const {probability, probability_low: low, probability_high: high, shares} = explanation;
  const effects = shares.slice(0, MOST_SHOWN);
  const rest = shares.slice(MOST_SHOWN);
  if (rest.length > 0) {
    const log_odds = rest.reduce((sum, share) => sum + share.log_odds, 0);
    effects.push({feature: `${rest.length} more`, value: '', log_odds});
  }
  effects.push({feature: 'Starting point', value: '', log_odds: explanation.base_log_odds});
  const interval = low === undefined || high === undefined ?
    '' :
    `95% interval ${percent(low)} to ${percent(high)}. `;
  fill(byId('explanation'),
    make('p', {}, make('span', {id: 'probability', class: 'large'}, percent(probability)),
      ' chance of yes'),
    make('p', {class: 'hint'}, `${interval}In log-odds:`),
    make('ol', {class: 'bars'}, ...effectBars(effects)));
}
