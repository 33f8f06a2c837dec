// The figures for each frequent value of the segment feature.

import {byId, fill, make, show} from './dom.js';
import {count, loss, percent, readings} from './format.js';

/**
 * @param {Model} model
 * @param {Convergence} convergence
 */
export function drawSegments(model, {segments}) {
  if (!show('segments', segments.length > 0)) return;
  fill(byId('segments-title'), `Segments by ${model.config?.segment_feature}`);
  fill(byId('segment-rows'), ...segments.map((segment) => {
    const {gain, auc, calibration} = readings(segment);
    const cells = [
      count(segment.window_events),
      percent(segment.positive_rate),
      loss(segment.rolling_log_loss),
      loss(segment.baseline_log_loss),
      gain,
      auc,
      calibration,
    ];
    const name = segment.other ? make('em', {}, 'all others') : segment.value;
    return make(
      'tr', {}, make('th', {scope: 'row'}, name), ...cells.map((cell) => make('td', {}, cell)));
  }));
}
