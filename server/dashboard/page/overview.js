// A model's name, state, advice and main figures, or what to do while it has learned nothing.

import {byId, fill, make, show} from './dom.js';
import {bytes, compact, count, counted, loss, percent, readings, rough} from './format.js';
import {figure, modelBadge} from './widgets.js';

/**
 * @param {string} name
 * @param {string} problem Why there is nothing else to show, if it is known.
 */
export function drawNameOnly(name, problem) {
  document.title = `${name} · Freshet`;
  fill(byId('name'), name);
  fill(byId('state'));
  fill(byId('about'));
  drawProblem(problem);
  show('panels', false);
}

/** @param {string} problem */
function drawProblem(problem) {
  show('problem', problem !== '');
  fill(byId('problem'), problem);
}

/** @param {Model} model */
function firstSteps({name, config}) {
  if (config?.shadow_of) {
    return [[
      'A shadow learns what its source learns. Teach the source:',
      `freshet observe FILE --model ${config.shadow_of}`
    ]];
  }
  const features = {
    origin: 'Oslo',
    kg: 2.5,
    ...(config?.price_feature && {[config.price_feature]: 20})
  };
  // The escape keeps a quote in the price's name from ending the shell's string.
  const event = JSON.stringify({model: name, features, label: true}).replaceAll('\'', '\\u0027');
  return [
    ['Teach it from a file with a "label" column:', `freshet observe FILE --model ${name}`],
    ['Or send it one event:', `curl --json '${event}' ${new URL('v1/Observe', location.href)}`],
    ['Or watch simulated customers teach a throwaway server:', 'freshet demo shipping'],
  ];
}

/** @param {string[]} step */
function describeStep([purpose, command]) {
  return [make('dt', {}, purpose), make('dd', {}, make('code', {}, command))];
}

/** @param {Convergence} convergence */
function figures(convergence) {
  const {events, window_events, rolling_log_loss, log_loss_standard_error} = convergence;
  const {gain, auc, calibration} = readings(convergence);
  const noise = make('small', {class: 'hint'}, ` ± ${rough(log_loss_standard_error)}`);
  return [
    figure('Events learned', Number(events) < 1e7 ? count(events) : compact(events),
      `window of ${count(window_events)}`),
    figure('Gain', gain, 'over the baseline'),
    figure('Log loss', make('span', {}, loss(rolling_log_loss), noise),
      `baseline ${loss(convergence.baseline_log_loss)}`),
    figure('AUC', auc, '0.5 is chance'),
    figure('Calibration', calibration, '1 is ideal'),
    figure('Said yes', percent(convergence.positive_rate), 'in the window'),
  ];
}

/** @param {Replica} replica */
function describeReplica({learner, learns_here, lag_seconds}) {
  if (learner === '') return 'no node holds its lease';
  if (learns_here) return `learned on this node, ${learner}`;
  return `learned on ${learner}, ${Math.round(lag_seconds * 1000)} ms ahead of this node`;
}

/**
 * @param {Model} model
 * @param {Convergence} convergence
 */
export function drawOverview(model, convergence) {
  const about =
    [`${model.config?.rule} rule`, counted(model.features, 'weight'), bytes(model.memory_bytes)];
  if (model.replica) about.push(describeReplica(model.replica));
  fill(byId('state'), modelBadge(model, convergence.state));
  fill(byId('about'), about.join(' · '));
  drawProblem(model.problem && `It cannot learn now: ${model.problem}`);
  show('panels', true);

  const learned = show('learned', convergence.events !== '0');
  show('advice', learned);
  if (show('empty', !learned)) {
    fill(byId('first-steps'), ...firstSteps(model).flatMap(describeStep));
  } else {
    fill(byId('advice'), convergence.advice);
    fill(byId('figures'), ...figures(convergence));
  }
}
