// The loss curve against the baseline's.

import {draw} from './charts.js';
import {byId, fill, inputById} from './dom.js';
import {amount, compact, count, loss} from './format.js';

const WINDOWS = [100, 1000, 10000, 100000];
const POINTS_KEPT = 120;

/**
 * The `curve_window` to ask for. Left to itself, it is the finest that covers the model's life or
 * is about as wide as the window of the rolling figures.
 * @param {Model} model
 * @param {number} windowEvents
 */
export function curveWindow(model, windowEvents) {
  const chosen = inputById('window').value;
  if (chosen !== 'auto') return Number(chosen);
  const enough = Math.min(Number(model.version) / POINTS_KEPT, windowEvents / 3);
  return WINDOWS.find((width) => width >= enough) ?? Math.max(...WINDOWS);
}

/**
 * @param {Model} model
 * @param {Convergence} convergence
 */
export function drawLoss(model, {curve, curve_window, history, events}) {
  const points = curve.length >= 2 ? curve : history;
  let span = `Each point is the mean of ${count(curve_window)} events.`;
  if (points === history) {
    span = Number(inputById('window').value) > 0 ?
      'There are too few events for that window, so this is its whole life.' :
      'This is its whole life.';
  }
  fill(byId('loss-note'), `Lower is better. The baseline ignores the features. ${span}`,
    model.config?.price_feature ? ' Good prices even out acceptance, so expect a small gain.' : '');

  const line = (/** @type {'log_loss'|'baseline_log_loss'} */ field) =>
    points.map((point) => ({x: Number(point.events), y: point[field]}));
  const [first, last] = [points[0], points[points.length - 1]];
  draw('loss-chart', {
    summary: `Log loss went from ${loss(first.log_loss)} at event ${count(first.events)} to ` +
      `${loss(last.log_loss)} at event ${count(last.events)}, when the baseline's was ` +
      `${loss(last.baseline_log_loss)}.`,
    x: {
      title: 'Events',
      format: Number(events) < 1e7 ? count : compact,
      min: points === history ? 0 : Number(first.events) - curve_window,
      max: Number(last.events),
    },
    y: {title: 'Log loss', format: amount},
    series: [
      {label: 'Model', look: 'gap', points: line('log_loss')},
      {label: 'Baseline', look: 'reference', points: line('baseline_log_loss')},
    ],
  });
}
