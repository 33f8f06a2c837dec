// Acceptance and profit against price, for the customer in the form.

import {call} from './api.js';
import {draw} from './charts.js';
import {byId, fill, inputById, show} from './dom.js';
import {amount, percent} from './format.js';

const CURVE_POINTS = 80;

// Prices may be in any unit, so the search for a range covers 0.0001 to a thousand million.
const ALL_PRICES = Array.from({length: 521}, (_, step) => 10 ** (step / 40 - 4));

/**
 * @param {string} model
 * @param {TrialEvent} event
 * @param {object} terms
 */
function quote(model, {features, context, sparse}, terms) {
  return call(
    'Quote', {model, features: {...context, ...features}, sparse, explore: false, ...terms});
}

/**
 * The price at which half as many accept as would at almost none.
 * @param {string} model
 * @param {TrialEvent} event
 */
async function middlePrice(model, event) {
  const {curve} = await quote(model, event, {prices: ALL_PRICES, curve_points: 1});
  const middle = curve.find((point) => point.probability <= curve[0].probability / 2);
  return (middle ?? curve[curve.length - 1]).price;
}

/**
 * The best price and the curve, over the range that the user gave or else one that suits.
 * @param {string} model
 * @param {TrialEvent} event
 */
export async function fetchDemand(model, event) {
  const [cost, from, to] =
    ['cost', 'min-price', 'max-price'].map((id) => Number(inputById(id).value));
  const max_price =
    to || Number((2 * Math.max(await middlePrice(model, event), cost, from)).toPrecision(2));
  const min_price = from || Math.max(cost, max_price / 8);
  return {
    cost,
    best: await quote(model, event, {cost, min_price, max_price, curve_points: CURVE_POINTS})
  };
}

/** @param {{cost: number, best: Quote}|string} demand Or why there is none. */
export function drawDemand(demand) {
  const note = byId('pricing-note');
  note.classList.toggle('error', !show('pricing-charts', typeof demand !== 'string'));
  if (typeof demand === 'string') {
    fill(note, demand);
    return;
  }
  const {price, probability, expected_profit, curve} = demand.best;
  const takings = demand.cost > 0 ? 'profit' : 'revenue';
  const best = `the best price is ${amount(price)}: ${percent(probability)} accept, for an ` +
    `expected ${takings} of ${amount(expected_profit)}.`;
  fill(note, `For the customer in the form below, ${best}`,
    demand.cost > 0 ? '' : ' Give a cost to see profit.');

  const line = (/** @type {keyof CurvePoint} */ field) =>
    curve.map((point) => ({x: point.price, y: point[field]}));
  const [first, last] = [curve[0], curve[curve.length - 1]];
  const x = {title: 'Price', format: amount, min: first.price, max: last.price};
  draw('acceptance-chart', {
    summary: `Acceptance falls from ${percent(first.probability)} at ${amount(first.price)} to ` +
      `${percent(last.probability)} at ${amount(last.price)}.`,
    x,
    y: {title: 'Chance of yes', format: percent, min: 0},
    series: [
      {label: 'Acceptance', look: 'line', points: line('probability')},
      {label: '', look: 'edge', points: line('probability_low')},
      {label: '95% interval', look: 'band', points: line('probability_high')},
    ],
  });
  draw('profit-chart', {
    summary: `Expected ${takings} against price, where ${best}`,
    x,
    y: {title: `Expected ${takings}`, format: amount},
    series: [
      {label: `Expected ${takings}`, look: 'line', points: line('expected_profit')},
      {label: 'At the best price', look: 'dots', points: [{x: price, y: expected_profit}]},
    ],
  });
}
