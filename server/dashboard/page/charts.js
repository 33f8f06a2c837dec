// Line charts in the page's colours, on Chart.js.

import {byId} from './dom.js';

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {(value: number) => string} format
 * @property {number} [min]
 * @property {number} [max]
 *
 * @typedef {object} Series
 * @property {string} label Empty to leave it out of the legend and the tooltip.
 * @property {{x: number, y: number}[]} points
 * @property {'line'|'reference'|'dots'|'edge'|'band'|'gap'} look A band fills from the edge before
 *     it. A gap is a line that is shaded as far as the next series.
 *
 * @typedef {object} Plot
 * @property {string} summary For those who cannot see it.
 * @property {Axis} x
 * @property {Axis} y
 * @property {Series[]} series
 */

/** @type {Map<string, Plot>} What each canvas shows, by its id. */
const plots = new Map();

matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
  for (const [id, plot] of plots) draw(id, plot);
});

/** @param {string} name */
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** @param {Series} series */
function dataset({label, points, look}) {
  const solid = (/** @type {string} */ paint) => ({borderColor: paint, backgroundColor: paint});
  const looks = {
    line: {...solid(colour('accent')), borderWidth: 2},
    gap: {
      ...solid(colour('accent')),
      borderWidth: 2,
      fill: {target: '+1', below: `${colour('accent')}24`, above: `${colour('against')}40`},
    },
    reference: {...solid(colour('faint')), borderWidth: 1.5, borderDash: [5, 4]},
    dots: {...solid(colour('accent')), showLine: false, pointRadius: 4.5, pointStyle: 'circle'},
    edge: {borderWidth: 0},
    band: {...solid(`${colour('accent')}30`), borderWidth: 0, fill: '-1', pointStyle: 'rect'},
  };
  const marks = points.length === 1 ? {pointRadius: 3} : {pointRadius: 0, pointStyle: 'line'};
  return {label, data: points, borderJoinStyle: 'round', ...marks, ...looks[look]};
}

/** @param {Axis} axis */
function scale({title, format, min, max}) {
  return {
    type: 'linear',
    min,
    max,
    title: {display: true, text: title, color: colour('faint')},
    grid: {color: colour('line'), drawBorder: false, tickLength: 6, tickColor: 'transparent'},
    ticks: {
      color: colour('faint'),
      maxTicksLimit: 7,
      maxRotation: 0,
      includeBounds: false,
      callback: format,
    },
  };
}

/** @param {Plot} plot */
function options({x, y, series}) {
  /** @typedef {{dataset: {label: string}, parsed: {x: number, y: number}}} Hovered */
  return {
    animation: false,
    maintainAspectRatio: false,
    layout: {padding: {top: 6}},
    interaction: {mode: 'nearest', axis: 'x', intersect: false},
    scales: {x: scale(x), y: scale(y)},
    plugins: {
      legend: {
        display: series.filter(({label}) => label).length > 1,
        align: 'end',
        onClick: null,
        labels: {
          color: colour('text'),
          usePointStyle: true,
          boxHeight: 8,
          filter: (/** @type {{text: string}} */ item) => item.text !== '',
        },
      },
      tooltip: {
        filter: (/** @type {Hovered} */ item) => item.dataset.label !== '',
        callbacks: {
          title: (/** @type {Hovered[]} */[item]) =>
            item ? `${x.title}: ${x.format(item.parsed.x)}` : '',
          label: (/** @type {Hovered} */ item) =>
            `${item.dataset.label}: ${y.format(item.parsed.y)}`,
        },
      },
    },
  };
}

/**
 * @param {string} id Of a canvas.
 * @param {Plot} plot
 */
export function draw(id, plot) {
  plots.set(id, plot);
  byId(id).setAttribute('aria-label', plot.summary);
  const chart = Chart.getChart(id) ?? new Chart(id, {type: 'line'});
  chart.data.datasets = plot.series.map(dataset);
  chart.options = options(plot);
  chart.update();
}
