// The reliability table, as a chart.

import {draw} from './charts.js';
import {percent} from './format.js';

/** @param {Convergence} convergence */
export function drawCalibration({reliability}) {
  const points = reliability.map((bin) => ({x: bin.predicted, y: bin.observed}));
  const max = Math.min(1, 1.1 * Math.max(...points.flatMap(({x, y}) => [x, y]), 1e-6));
  const pairs = points.map(({x, y}) => `${percent(x)} and ${percent(y)}`);
  draw('calibration-chart', {
    summary: `Predicted and observed rates of yes: ${pairs.join('; ')}.`,
    x: {title: 'Predicted', format: percent, min: 0, max},
    y: {title: 'Said yes', format: percent, min: 0, max},
    series: [
      {label: 'Said yes', look: 'dots', points},
      {label: '', look: 'reference', points: [{x: 0, y: 0}, {x: max, y: max}]},
    ],
  });
}
