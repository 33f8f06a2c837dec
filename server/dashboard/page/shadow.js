// A shadow's comparison with its source.

import {byId, fill, make} from './dom.js';
import {count, loss, rough} from './format.js';
import {figure, stateBadge} from './widgets.js';

/** @param {Comparison|string} comparison Or why there is none. */
export function drawComparison(comparison) {
  if (typeof comparison === 'string') {
    fill(byId('comparison'), make('p', {class: 'error'}, comparison));
    return;
  }
  const {source, events, difference, difference_low, difference_high} = comparison;
  const figures = [
    figure('This shadow', loss(comparison.shadow_log_loss), 'log loss'),
    figure('Its source', loss(comparison.source_log_loss), 'log loss'),
    figure('Difference', rough(difference),
      `95% interval ${rough(difference_low)} to ${rough(difference_high)}`),
    figure('Events', count(events), 'that both learned'),
  ];
  fill(byId('comparison'),
    make('p', {class: 'hint'}, 'It learns all that ', make('a', {href: `#${source}`}, source),
      ' learns, with its own settings.'),
    make('p', {class: 'verdict'}, stateBadge(comparison.verdict), ' ', comparison.advice),
    make('dl', {class: 'counts'}, ...(events === '0' ? [] : figures)));
}
