// Fetches what the panels show of one model, and hands it to them.

import {call, messageOf} from './api.js';
import {drawCalibration} from './calibration.js';
import {isConnectionFailure, noteAnswer} from './connection.js';
import {drawDecisions} from './decisions.js';
import {byId, fill, show} from './dom.js';
import {drawExplanation} from './explanation.js';
import {drawInfluence} from './influence.js';
import {curveWindow, drawLoss} from './loss.js';
import {noteModel} from './model_list.js';
import {drawNameOnly, drawOverview} from './overview.js';
import {drawDemand, fetchDemand} from './pricing.js';
import {drawSegments} from './segments.js';
import {drawComparison} from './shadow.js';
import {clearTrialForm, namesToLookUp, prefill, suggest, trialEvent} from './trial_form.js';

const FEATURES_ASKED = 256;

/**
 * The response, or the message of a refusal that concerns only one panel.
 * @template Response
 * @param {Promise<Response>} response
 */
function orMessage(response) {
  return response.catch((error) => {
    if (isConnectionFailure(error)) throw error;
    return messageOf(error);
  });
}

export class ModelView {
  #windowEvents = 0;

  // The server takes a model that is asked for prices but learns nothing to have stalled. So the
  // form's event is sent again only when it or the model has changed.
  #answered = '';

  /** @param {string} name */
  constructor(name) {
    this.name = name;
    drawNameOnly(name, '');
    clearTrialForm();
    /** @type {HTMLFormElement} */ (byId('pricing-form')).reset();
    for (const id of ['comparison', 'explanation', 'influence']) fill(byId(id));
    show('pricing', false);
  }

  /** Makes the next refresh answer the forms again. */
  forgetAnswers() { this.#answered = ''; }

  /**
   * Throws if the connection fails.
   * @param {() => boolean} outdated
   */
  async refresh(outdated) {
    try {
      const model = await call('GetModel', {name: this.name});
      const curve_window = curveWindow(model, this.#windowEvents);
      const convergence = await call('GetConvergence', {model: this.name, curve_window});
      if (outdated()) return;
      noteAnswer();
      this.#windowEvents = convergence.window_events;
      noteModel(model, convergence.state);
      drawOverview(model, convergence);
      drawDecisions(model);
      if (convergence.events !== '0') {
        drawLoss(model, convergence);
        drawCalibration(convergence);
        drawSegments(model, convergence);
      }
      await this.#refreshComparison(model, outdated);
      if (convergence.events !== '0') await this.#refreshFeatures(model, outdated);
    } catch (error) {
      if (isConnectionFailure(error)) throw error;
      const message = messageOf(error);
      if (!outdated()) drawNameOnly(this.name, message);
    }
  }

  /**
   * @param {Model} model
   * @param {() => boolean} outdated
   */
  async #refreshComparison(model, outdated) {
    if (!show('shadow', Boolean(model.config?.shadow_of))) return;
    const comparison = await orMessage(call('CompareShadow', {name: this.name}));
    if (!outdated()) drawComparison(comparison);
  }

  /**
   * @param {Model} model
   * @param {() => boolean} outdated
   */
  async #refreshFeatures(model, outdated) {
    const state = JSON.stringify([model.version, model.config]);
    if (state === this.#answered) return;
    const {features} = await call('ListFeatures', {model: this.name, top_k: FEATURES_ASKED});
    const names = namesToLookUp(features);
    const {feature_kinds} = await call('GetModel', {name: this.name, features: names});
    const kinds = new Map(names.map((name, index) => [name, feature_kinds[index]]));
    if (outdated()) return;
    drawInfluence(model, features);
    prefill(model, features, kinds);

    const price = model.config?.price_feature;
    if (price) {
      const demand = await orMessage(fetchDemand(this.name, trialEvent(kinds)));
      if (outdated()) return;
      show('pricing', true);
      drawDemand(demand);
      if (typeof demand !== 'string')
        suggest(price, String(Number(demand.best.price.toPrecision(4))));
    } else {
      show('pricing', false);
    }
    const explanation = await orMessage(call('Explain', {model: this.name, ...trialEvent(kinds)}));
    if (outdated()) return;
    drawExplanation(explanation);
    this.#answered = state;
  }
}
