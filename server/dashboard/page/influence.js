// The features that move predictions most.

import {byId, fill} from './dom.js';
import {effectBars} from './widgets.js';

const MOST_SHOWN = 12;

/**
 * @param {Model} model
 * @param {Influence[]} features The most influential first.
 */
export function drawInfluence(model, features) {
  let note =
    'Its effect on the log-odds of yes. For a number, that of a rise of one standard deviation.';
  if (features.length === 0) {
    note = model.config?.keep_names === false ?
      'This model keeps no names: its setting keep_names is off.' :
      'No feature has been seen often enough to be named yet.';
  }
  fill(byId('influence-note'), note);
  fill(byId('influence'), ...effectBars(features.slice(0, MOST_SHOWN)));
}
