// What has become of a model's tracked decisions.

import {byId, fill, show} from './dom.js';
import {count} from './format.js';
import {figure} from './widgets.js';

const USUAL = {
  tracked: 'Tracked',
  pending: 'Awaiting feedback',
  learned: 'Learned'
};

// Shown only when they are not zero.
const UNUSUAL = {
  cancelled: 'Cancelled',
  discarded: 'Discarded while no yes arrived',
  untracked: 'Not tracked for lack of memory',
  late_feedback: 'Late feedback',
  repeated_feedback: 'Repeated feedback',
  unknown_feedback: 'Feedback with an unknown id',
};

/** @param {Model} model */
export function drawDecisions({decisions}) {
  const happened = (/** @type {string[]} */[field]) => Number(decisions?.[field]) > 0;
  const any = Object.entries({...USUAL, ...UNUSUAL}).some(happened);
  if (!show('decisions', any) || !decisions) return;
  show('silences', decisions.silences_paused);
  const shown = [...Object.entries(USUAL), ...Object.entries(UNUSUAL).filter(happened)];
  fill(byId('decision-counts'),
    ...shown.map(([field, name]) => figure(name, count(decisions[field]))));
}
